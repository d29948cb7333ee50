// Work runs as late as it may: when the host waits for it, or the queue is full.

#include <deque>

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
};

void bk::simulator::enqueue(cudaStream_t stream, std::function<void()> work) {
  constexpr std::size_t longest_queue = 256;
  require(stream != nullptr, "the null stream is not ordered with the others");
  require(stream->device == current_device(), "the stream's device must be current");
  if (stream->queue.size() == longest_queue) stream->run_until(stream->done + 1);
  stream->queue.push_back(std::move(work));
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  return runtime_call([&] { *stream = new CUstream_st; });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return runtime_call([&] { stream->run_until(stream->end()); });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  const cudaError_t status = cudaStreamSynchronize(stream);
  delete stream;
  return status;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  return runtime_call([&] { *event = new CUevent_st; });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return runtime_call([&] { *event = {stream, stream->end()}; });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return runtime_call([&] {
    if (event->stream != nullptr) event->stream->run_until(event->position);
  });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return runtime_call([&] { delete event; });
}
