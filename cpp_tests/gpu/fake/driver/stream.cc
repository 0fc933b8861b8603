#include "weft/cpp_tests/gpu/fake/driver/stream.h"

#include "weft/cpp_tests/gpu/fake/driver/capture.h"
#include "weft/cpp_tests/gpu/fake/driver/pinned_watch.h"

namespace weft::fake_cuda {
namespace {

struct DefaultStreams {
  std::shared_ptr<Stream> legacy;
  std::map<std::thread::id, std::shared_ptr<Stream>> per_thread;
  // All that has been queued on the context's blocking streams.
  Clock blocking;
};

DefaultStreams& DefaultsOf(Context& context) {
  DefaultStreams& defaults = The<std::array<DefaultStreams, kMaxDevices>>()[context.device];
  if (!defaults.legacy) defaults.legacy = std::make_shared<Stream>(context, Stream::Order::kLegacy);
  return defaults;
}

// What the host must wait for, for the stream to be idle.
Clock WorkToAwait(Stream& stream) {
  if (stream.position.capture) {
    stream.position.capture->Invalidate(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                                        "the stream is capturing");
  }
  RequireSafeFromCapture();
  return stream.Tail();
}

std::shared_ptr<Event> EventToAwait(CUevent handle) {
  auto event = All<Event>().Get(handle);
  if (event->position.capture) {
    event->position.capture->Invalidate(CUDA_ERROR_CAPTURED_EVENT,
                                        "the event was last recorded in a capture");
  }
  RequireSafeFromCapture();
  return event;
}

}  // namespace

std::shared_ptr<Stream> Stream::Of(CUstream handle) {
  if (handle == nullptr || handle == CU_STREAM_LEGACY) return DefaultsOf(CurrentContext()).legacy;
  if (handle == CU_STREAM_PER_THREAD) {
    auto& stream = DefaultsOf(CurrentContext()).per_thread[std::this_thread::get_id()];
    if (!stream) stream = std::make_shared<Stream>(CurrentContext(), Order::kBlocking);
    stream->handle = handle;
    return stream;
  }
  auto stream = All<Stream>().Get(handle);
  stream->context.RequireHealthy();
  return stream;
}

Stream::~Stream() {
  for (const size_t timeline : lanes_) RetireTimeline(timeline);
}

void Stream::Submit(Work work) {
  Op op = {std::make_shared<const Work>(std::move(work)), &context, handle};
  if (position.capture) return position.capture->AddNode(*this, std::move(op));
  op.after = Tail();
  Advance(Enqueue(Lane(0), std::move(op)));
}

const Clock& Stream::Tail() {
  if (order == Order::kLegacy) {
    RequireLegacyStreamUsable(context);
    position.clock.Add(DefaultsOf(context).blocking);
  } else if (order == Order::kBlocking) {
    position.clock.Add(DefaultsOf(context).legacy->position.clock);
  }
  return position.clock;
}

void Stream::Advance(const Clock& clock) {
  Tail();
  position.clock.Add(clock);
  context.queued.Add(position.clock);
  if (order == Order::kBlocking) DefaultsOf(context).blocking.Add(position.clock);
}

size_t Stream::Lane(size_t lane) {
  while (lanes_.size() <= lane) lanes_.push_back(NewTimeline());
  return lanes_[lane];
}

extern "C" {

CUresult cuStreamCreate(CUstream* handle, unsigned flags) {
  return Api(__func__, [&] {
    Require(handle != nullptr && flags <= CU_STREAM_NON_BLOCKING);
    auto stream = std::make_shared<Stream>(
        CurrentContext(), flags == 0 ? Stream::Order::kBlocking : Stream::Order::kNonBlocking);
    *handle = stream->handle = All<Stream>().Add(stream);
  });
}

CUresult cuStreamDestroy(CUstream handle) {
  return Api(__func__, [&] {
    CurrentContext();
    if (const auto capture = Stream::Of(handle)->position.capture)
      capture->Invalidate(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "the stream is capturing");
    All<Stream>().Destroy(handle);
  });
}

CUresult cuStreamGetCtx(CUstream handle, CUcontext* context) {
  return Api(__func__, [&] { Out(context) = Stream::Of(handle)->context.handle(); });
}

CUresult cuStreamQuery(CUstream handle) {
  return Api(__func__, [&] {
    CurrentContext();
    const auto stream = Stream::Of(handle);
    return Query(stream->context, WorkToAwait(*stream));
  });
}

CUresult cuStreamSynchronize(CUstream handle) {
  return Api(__func__, [&] {
    CurrentContext();
    const auto stream = Stream::Of(handle);
    Synchronize(stream->context, WorkToAwait(*stream));
  });
}

CUresult cuCtxSynchronize() {
  return Api(__func__, [&] {
    const Context& context = CurrentContext();
    RequireNoCaptureIn(context);
    Synchronize(context, context.queued);
  });
}

CUresult cuStreamWaitEvent(CUstream handle, CUevent event_handle, unsigned flags) {
  return Api(__func__, [&] {
    CurrentContext();
    Require(flags == CU_EVENT_WAIT_DEFAULT);
    const auto stream = Stream::Of(handle);
    const auto event = All<Event>().Get(event_handle);
    event->context.RequireHealthy();
    if (event->position.capture) return event->position.capture->Wait(stream, event->position);
    if (!stream->position.capture) return stream->Advance(event->position.clock);
    if (event->recorded) {
      stream->position.capture->Invalidate(CUDA_ERROR_STREAM_CAPTURE_ISOLATION,
                                           "the event was recorded outside the capture");
    }
  });
}

CUresult cuLaunchHostFunc(CUstream handle, CUhostFn function, void* data) {
  return Api(__func__, [&] {
    CurrentContext();
    Require(function != nullptr);
    const auto run = [=](const Op& op) {
      Learn(op.after);
      const Unlocked unlocked;
      function(data);
    };
    Stream::Of(handle)->Submit(
        {CurrentCall(), run, [](const Op& op) { ExcuseWatchesUntil(op.epoch); }});
  });
}

CUresult cuEventCreate(CUevent* handle, unsigned flags) {
  return Api(__func__, [&] {
    Require(handle != nullptr && flags <= (CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING));
    *handle = All<Event>().Add(
        std::make_shared<Event>(Event{CurrentContext(), (flags & CU_EVENT_DISABLE_TIMING) == 0}));
  });
}

CUresult cuEventDestroy(CUevent handle) {
  return Api(__func__, [&] {
    CurrentContext();
    All<Event>().Destroy(handle);
  });
}

CUresult cuEventRecord(CUevent handle, CUstream stream_handle) {
  return Api(__func__, [&] {
    CurrentContext();
    const auto stream = Stream::Of(stream_handle);
    const auto event = All<Event>().Get(handle);
    if (&event->context != &stream->context) {
      Violate(CUDA_ERROR_INVALID_HANDLE, "wrong context: the event is on " + event->context.Name() +
                                             ", but the stream is on " + stream->context.Name());
    }
    if (stream->position.capture) {
      stream->position.capture->RequireValid();
    } else if (event->timed) {
      event->time = std::make_shared<std::chrono::steady_clock::time_point>();
      stream->Submit({CurrentCall(), [time = event->time](const Op&) {
                        *time = std::chrono::steady_clock::now();
                      }});
    } else {
      stream->Advance({});
    }
    event->recorded = true;
    event->position = stream->position;
  });
}

CUresult cuEventQuery(CUevent handle) {
  return Api(__func__, [&] {
    const auto event = EventToAwait(handle);
    return Query(event->context, event->position.clock);
  });
}

CUresult cuEventSynchronize(CUevent handle) {
  return Api(__func__, [&] {
    CurrentContext();
    const auto event = EventToAwait(handle);
    Synchronize(event->context, event->position.clock);
  });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start_handle, CUevent end_handle) {
  return Api(__func__, [&] {
    CurrentContext();
    const auto start = EventToAwait(start_handle);
    const auto end = EventToAwait(end_handle);
    if (!start->time || !end->time || &start->context != &end->context)
      Violate(CUDA_ERROR_INVALID_HANDLE, "the events must be timed, recorded and on one device");
    for (const auto& event : {start, end})
      Require(Query(event->context, event->position.clock) == CUDA_SUCCESS, CUDA_ERROR_NOT_READY);
    Out(milliseconds) = std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
  });
}

}  // extern "C"
}  // namespace weft::fake_cuda
