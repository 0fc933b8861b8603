// Streams and events.
#ifndef WEFT_CPP_TESTS_GPU_FAKE_DRIVER_STREAM_H_
#define WEFT_CPP_TESTS_GPU_FAKE_DRIVER_STREAM_H_

#include <chrono>
#include <cstddef>
#include <memory>
#include <set>
#include <vector>

#include "weft/cpp_tests/gpu/fake/driver/context.h"
#include "weft/cpp_tests/gpu/fake/driver/scheduler.h"

namespace weft::fake_cuda {

class Capture;

// Where a stream or an event stands: after some queued work, or after some nodes of a capture.
struct Position {
  Clock clock;
  std::shared_ptr<Capture> capture;
  std::set<size_t> nodes;
};

class Stream {
 public:
  using Handle = CUstream;
  static constexpr const char* kKind = "stream";
  // How it is ordered with its context's legacy default stream.
  enum class Order : uint8_t { kLegacy, kBlocking, kNonBlocking };

  // It also knows the default streams. Ends the call if the stream's context has faulted.
  static std::shared_ptr<Stream> Of(CUstream handle);

  Stream(Context& context, Order order) : context(context), order(order) {}
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  // Queues the work, or captures it.
  void Submit(Work work);
  // All that the next work must wait for. Not while it is capturing.
  const Clock& Tail();
  // Makes later work wait for this too. Not while it is capturing.
  void Advance(const Clock& clock);
  // Lane 0 is the stream's own timeline. The branches of a graph that it launches use the others.
  size_t Lane(size_t lane);

  Context& context;
  const Order order;
  CUstream handle = CU_STREAM_LEGACY;
  Position position;

 private:
  std::vector<size_t> lanes_;
};

struct Event {
  using Handle = CUevent;
  static constexpr const char* kKind = "event";

  Context& context;
  bool timed;
  bool recorded = false;
  Position position;
  std::shared_ptr<std::chrono::steady_clock::time_point> time;
};

}  // namespace weft::fake_cuda

#endif  // WEFT_CPP_TESTS_GPU_FAKE_DRIVER_STREAM_H_
