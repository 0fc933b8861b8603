#include "weft/cpp_tests/gpu/fake/driver/pinned_watch.h"

namespace weft::fake_cuda {
namespace {

struct Watches {
  std::vector<Watch> active;
  Clock host_functions;
};

size_t Hash(std::string_view bytes) { return std::hash<std::string_view>()(bytes); }

void Check(const Watch& watch) {
  if (Hash(watch.bytes) == watch.hash) return;
  ReportViolation("the host changed " + watch.allocation->Name() + " while '" + watch.copy +
                  "' was in flight");
}

}  // namespace

void StartWatch(const Op& copy, std::shared_ptr<Allocation> allocation, const void* start,
                size_t size) {
  Watches& watches = The<Watches>();
  if (allocation->mapped || !HasFinished(watches.host_functions)) return;
  const std::string_view bytes(static_cast<const char*>(start), size);
  watches.active.push_back(
      {std::move(allocation), bytes, Hash(bytes), copy.work->name, copy.context, copy.epoch});
}

void EndWatches(const Clock& finished) {
  DropWatches([&](const Watch& watch) {
    if (!finished.Covers(watch.until)) return false;
    Check(watch);
    return true;
  });
}

void DropWatches(const std::function<bool(const Watch&)>& which) {
  std::erase_if(The<Watches>().active, which);
}

void ChangeWatched(const void* start, size_t size, const std::function<void()>& change) {
  const auto* begin = static_cast<const char*>(start);
  std::vector<Watch*> overlapping;
  for (Watch& watch : The<Watches>().active) {
    if (watch.bytes.begin() >= begin + size || watch.bytes.end() <= begin) continue;
    Check(watch);
    overlapping.push_back(&watch);
  }
  change();
  for (Watch* watch : overlapping) watch->hash = Hash(watch->bytes);
}

void ExcuseWatchesUntil(Epoch host_function) { The<Watches>().host_functions.Add(host_function); }

}  // namespace weft::fake_cuda
