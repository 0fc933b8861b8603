#include "weft/cpp_tests/gpu/fake/driver/capture.h"

#include <algorithm>

namespace weft::fake_cuda {
namespace {

using OpenCaptures = std::set<std::shared_ptr<Capture>>;

constinit thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

// Whether `ends`, with all that they depend on, are the whole graph.
bool ReachesAll(const Graph& graph, std::set<size_t> ends) {
  for (size_t node = graph.nodes.size(); node-- > 0;) {
    if (!ends.contains(node)) return false;
    ends.insert(graph.nodes[node].dependencies.begin(), graph.nodes[node].dependencies.end());
  }
  return true;
}

std::vector<size_t> AssignLanes(const Graph& graph) {
  std::vector<size_t> lanes;
  std::vector<size_t> last_in_lane;
  for (const Graph::Node& node : graph.nodes) {
    const auto continued = std::ranges::find_if(
        last_in_lane, [&](size_t last) { return node.dependencies.contains(last); });
    const size_t lane = continued - last_in_lane.begin();
    if (continued == last_in_lane.end()) last_in_lane.emplace_back();
    last_in_lane[lane] = lanes.size();
    lanes.push_back(lane);
  }
  return lanes;
}

const Stream* BlockingStreamOf(const Capture& capture, const Context& context) {
  for (const auto& stream : capture.streams) {
    if (&stream->context == &context && stream->order == Stream::Order::kBlocking)
      return stream.get();
  }
  return nullptr;
}

}  // namespace

void Capture::AddNode(Stream& stream, Op op) {
  RequireValid();
  op.in_graph = true;
  graph_.nodes.push_back(
      {std::move(op), std::exchange(stream.position.nodes, {graph_.nodes.size()})});
}

void Capture::Wait(const std::shared_ptr<Stream>& stream, const Position& event) {
  Position& position = stream->position;
  if (streams.empty()) {
    if (position.capture) position.capture->valid = false;
    Invalidate(CUDA_ERROR_CAPTURED_EVENT, "the event was recorded in a capture that has ended");
  }
  RequireValid();
  if (stream->order == Stream::Order::kLegacy)
    Invalidate(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "the legacy stream cannot join a capture");
  if (!position.capture) {
    position.capture = shared_from_this();
    streams.push_back(stream);
  } else if (position.capture.get() != this) {
    position.capture->valid = false;
    Invalidate(CUDA_ERROR_STREAM_CAPTURE_MERGE, "the event is in another capture");
  }
  position.nodes.insert(event.nodes.begin(), event.nodes.end());
}

Graph Capture::End(const Stream& stream) {
  if (&stream != streams.front().get())
    Invalidate(CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, "the capture began on another stream");
  if (mode != CU_STREAM_CAPTURE_MODE_RELAXED && thread != std::this_thread::get_id())
    Invalidate(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, "the capture began on another thread");
  Graph graph = std::move(graph_);
  const bool joined = ReachesAll(graph, stream.position.nodes);
  for (const auto& member : std::exchange(streams, {}))
    member->position = {std::move(member->position.clock)};
  The<OpenCaptures>().erase(shared_from_this());
  stream.context.RequireHealthy();
  RequireValid();
  // A program whose join has failed has no other way to end the capture.
  Require(joined || failures_before_ == The<Calls>().injected_failures,
          CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
  if (!joined) Invalidate(CUDA_ERROR_STREAM_CAPTURE_UNJOINED, "a stream was not joined back");
  return graph;
}

void Capture::Invalidate(CUresult result, const std::string& reason) {
  valid = false;
  Violate(result, "capture forbids this: " + reason);
}

void RequireSafeFromCapture() {
  if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return;
  for (const auto& capture : The<OpenCaptures>()) {
    if (capture->thread == std::this_thread::get_id()) {
      if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED)
        capture->Invalidate(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "this thread is capturing");
    } else if (capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
               thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL) {
      capture->Invalidate(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                          "another thread is capturing in global mode");
    }
  }
}

void RequireLegacyStreamUsable(const Context& context) {
  for (const auto& capture : The<OpenCaptures>()) {
    if (BlockingStreamOf(*capture, context) != nullptr) {
      capture->Invalidate(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
                          "the legacy stream would wait for a stream that is capturing");
    }
  }
}

void RequireNoCaptureIn(const Context& context) {
  for (const auto& capture : The<OpenCaptures>()) {
    for (const auto& stream : capture->streams) {
      if (&stream->context == &context)
        capture->Invalidate(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "a stream is capturing");
    }
  }
}

extern "C" {

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return Api(__func__, [&] { std::swap(Out(mode), thread_mode); });
}

CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode) {
  return Api(__func__, [&] {
    const auto stream = Stream::Of(handle);
    if (stream->order == Stream::Order::kLegacy)
      Violate(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "the legacy stream cannot be captured");
    if (stream->position.capture) Violate(CUDA_ERROR_ILLEGAL_STATE, "it is already capturing");
    stream->position.capture = std::make_shared<Capture>(stream, mode);
    The<OpenCaptures>().insert(stream->position.capture);
  });
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph* graph) {
  return Api(__func__, [&] {
    Out(graph) = nullptr;
    // A capture ends even if its context has faulted, or its thread could do nothing more.
    const auto stream =
        handle == CU_STREAM_PER_THREAD ? Stream::Of(handle) : All<Stream>().Get(handle);
    const auto capture = stream->position.capture;
    if (!capture) Violate(CUDA_ERROR_ILLEGAL_STATE, "the stream is not capturing");
    *graph = All<Graph>().Add(std::make_shared<Graph>(capture->End(*stream)));
  });
}

CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus* status) {
  return Api(__func__, [&] {
    const auto stream = Stream::Of(handle);
    for (const auto& capture : The<OpenCaptures>()) {
      Require(stream->order != Stream::Order::kLegacy ||
                  BlockingStreamOf(*capture, stream->context) == nullptr,
              CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    }
    Out(status) = CU_STREAM_CAPTURE_STATUS_NONE;
    if (const auto& capture = stream->position.capture) {
      *status =
          capture->valid ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_INVALIDATED;
    }
  });
}

CUresult cuGraphGetNodes(CUgraph handle, CUgraphNode* nodes, size_t* count) {
  return Api(__func__, [&] {
    if (nodes != nullptr) Violate(CUDA_ERROR_NOT_SUPPORTED, "the fake only counts nodes");
    Out(count) = All<Graph>().Get(handle)->nodes.size();
  });
}

CUresult cuGraphDestroy(CUgraph handle) {
  return Api(__func__, [&] { All<Graph>().Destroy(handle); });
}

CUresult cuGraphInstantiate(CUgraphExec* handle, CUgraph graph_handle,
                            unsigned long long /*flags*/) {
  return Api("cuGraphInstantiate", [&] {
    const auto graph = All<Graph>().Get(graph_handle);
    for (const Graph::Node& node : graph->nodes) node.op.context->RequireHealthy();
    Require(handle != nullptr);
    *handle = All<ExecutableGraph>().Add(
        std::make_shared<ExecutableGraph>(ExecutableGraph{*graph, AssignLanes(*graph)}));
  });
}

CUresult cuGraphExecDestroy(CUgraphExec handle) {
  return Api(__func__, [&] {
    RequireSafeFromCapture();
    All<ExecutableGraph>().Destroy(handle);
  });
}

CUresult cuGraphLaunch(CUgraphExec handle, CUstream stream_handle) {
  return Api(__func__, [&] {
    const auto executable = All<ExecutableGraph>().Get(handle);
    const auto stream = Stream::Of(stream_handle);
    RequireCurrent(stream->context, "stream");
    if (stream->position.capture) {
      stream->position.capture->Invalidate(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                                           "the stream is capturing");
    }
    stream->Advance(executable->last_launch);
    const Clock start = stream->Tail();
    std::vector<Clock> ends;
    for (const Graph::Node& node : executable->graph.nodes) {
      Op op = node.op;
      op.stream = stream->handle;
      op.after = start;
      for (const size_t dependency : node.dependencies) op.after.Add(ends[dependency]);
      const size_t timeline = stream->Lane(executable->lanes[ends.size()]);
      stream->Advance(ends.emplace_back(Enqueue(timeline, std::move(op))));
    }
    executable->last_launch = stream->Tail();
  });
}

}  // extern "C"
}  // namespace weft::fake_cuda
