// Notices when the host changes page-locked memory that a copy is using. The host's own accesses
// cannot be seen, so the bytes are hashed from when the copy is queued until the host knows that it
// has finished.
#ifndef WEFT_CPP_TESTS_GPU_FAKE_DRIVER_PINNED_WATCH_H_
#define WEFT_CPP_TESTS_GPU_FAKE_DRIVER_PINNED_WATCH_H_

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "weft/cpp_tests/gpu/fake/driver/allocation.h"

namespace weft::fake_cuda {

struct Watch {
  std::shared_ptr<Allocation> allocation;
  std::string_view bytes;
  size_t hash;
  std::string copy;
  const Context* context;
  Epoch until;
};

void StartWatch(const Op& copy, std::shared_ptr<Allocation> allocation, const void* start,
                size_t size);
// Checks and ends the watches of these copies.
void EndWatches(const Clock& finished);
// Ends watches with no check.
void DropWatches(const std::function<bool(const Watch&)>& which);
// Runs `change`, by which the device writes these bytes.
void ChangeWatched(const void* start, size_t size, const std::function<void()>& change);
// A host function may fill a buffer for the copy behind it, so no copy is watched that is queued
// before the function has finished.
void ExcuseWatchesUntil(Epoch host_function);

}  // namespace weft::fake_cuda

#endif  // WEFT_CPP_TESTS_GPU_FAKE_DRIVER_PINNED_WATCH_H_
