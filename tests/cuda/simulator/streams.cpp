// Work runs as late as it may: when something waits for it, or the queue is full. Every stream that
// a program makes is non-blocking, so none is ordered with the legacy default stream.

#include <deque>
#include <list>
#include <map>
#include <utility>

#include "simulator.hpp"

using namespace bk::simulator;

struct CUstream_st {
  int device = current_device();
  std::deque<std::function<void()>> queue;
  std::uint64_t done = 0;

  std::uint64_t end() const { return done + queue.size(); }
  void run_until(std::uint64_t position) {
    for (; done < position; ++done, queue.pop_front()) queue.front()();
  }
};

struct CUevent_st {
  cudaStream_t stream = nullptr;
  std::uint64_t position = 0;

  void await() const {
    if (stream != nullptr) stream->run_until(position);
  }
};

namespace {

/// Destroyed ones stay, since events may name them.
std::list<CUstream_st>& streams = *new std::list<CUstream_st>;

CUstream_st& resolve(cudaStream_t stream) {
  static auto& legacy = *new std::map<int, cudaStream_t>;
  require(stream != nullptr, "the null stream is not ordered with the others");
  if (stream != cudaStreamLegacy) return *stream;
  cudaStream_t& found = legacy[current_device()];
  if (found == nullptr) found = &streams.emplace_back();
  return *found;
}

}  // namespace

void bk::simulator::enqueue(cudaStream_t handle, std::function<void()> work) {
  constexpr std::size_t max_queue_length = 256;
  CUstream_st& stream = resolve(handle);
  require(stream.device == current_device(), "the stream's device must be current");
  if (stream.queue.size() == max_queue_length) stream.run_until(stream.done + 1);
  stream.queue.push_back(std::move(work));
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return runtime_call([&] {
    require(flags == cudaStreamNonBlocking, "the simulator lacks blocking streams");
    *stream = &streams.emplace_back();
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return runtime_call([&] { resolve(stream).run_until(resolve(stream).end()); });
}

cudaError_t cudaDeviceSynchronize() {
  return runtime_call([] {
    for (CUstream_st& stream : streams) {
      if (stream.device == current_device()) stream.run_until(stream.end());
    }
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) { return cudaStreamSynchronize(stream); }

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  return runtime_call([&] { enqueue(stream, [recorded = *event] { recorded.await(); }); });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  return runtime_call([&] { *event = new CUevent_st; });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return runtime_call([&] { *event = {&resolve(stream), resolve(stream).end()}; });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return runtime_call([&] { event->await(); });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return runtime_call([&] { delete event; });
}
