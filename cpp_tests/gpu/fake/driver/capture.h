// Stream capture, the calls that it forbids, and the graphs that it makes.
#ifndef WEFT_CPP_TESTS_GPU_FAKE_DRIVER_CAPTURE_H_
#define WEFT_CPP_TESTS_GPU_FAKE_DRIVER_CAPTURE_H_

#include <cstddef>
#include <memory>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "weft/cpp_tests/gpu/fake/driver/stream.h"

namespace weft::fake_cuda {

struct Graph {
  using Handle = CUgraph;
  static constexpr const char* kKind = "graph";

  struct Node {
    Op op;
    std::set<size_t> dependencies;  // All are earlier nodes.
  };
  std::vector<Node> nodes;
};

struct ExecutableGraph {
  using Handle = CUgraphExec;
  static constexpr const char* kKind = "executable graph";

  Graph graph;
  // For each node. The nodes of one lane are a chain of dependencies.
  std::vector<size_t> lanes;
  Clock last_launch;
};

class Capture : public std::enable_shared_from_this<Capture> {
 public:
  Capture(std::shared_ptr<Stream> origin, CUstreamCaptureMode mode)
      : mode(mode), streams{std::move(origin)} {}

  void AddNode(Stream& stream, Op op);
  // Makes `stream` wait for an event of this capture, which it joins if it has not yet.
  void Wait(const std::shared_ptr<Stream>& stream, const Position& event);
  // Returns its streams to normal, whether or not it succeeds.
  Graph End(const Stream& stream);

  void RequireValid() const { Require(valid, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED); }
  // For a call that capture forbids: a violation.
  [[noreturn]] void Invalidate(CUresult result, const std::string& reason);

  const CUstreamCaptureMode mode;
  const std::thread::id thread = std::this_thread::get_id();
  // The first is where it began. There are none once it has ended.
  std::vector<std::shared_ptr<Stream>> streams;
  bool valid = true;

 private:
  const uint64_t failures_before_ = The<Calls>().injected_failures;
  Graph graph_;
};

// For the calls that CUDA says are "potentially unsafe", which the capture modes govern.
void RequireSafeFromCapture();
void RequireLegacyStreamUsable(const Context& context);
void RequireNoCaptureIn(const Context& context);

}  // namespace weft::fake_cuda

#endif  // WEFT_CPP_TESTS_GPU_FAKE_DRIVER_CAPTURE_H_
