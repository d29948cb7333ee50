#include "context.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "bk/plugin/scalar.hpp"

namespace bk::cuda {
namespace {

constexpr Fault no_fault{};

cudaStream_t make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
  return stream;
}

class Action final : public plugin::Work {
 public:
  Action(int device, std::function<void(const plugin::Arguments&)> action)
      : device_(device), action_(std::move(action)) {}

  void launch(const plugin::Arguments& arguments) const override {
    const CurrentDevice current(device_);
    action_(arguments);
  }

 private:
  int device_;
  std::function<void(const plugin::Arguments&)> action_;
};

}  // namespace

Context::Context(const Target& target, std::int64_t resident_threads, std::size_t cache_bytes)
    : target_(target),
      resident_threads_(resident_threads),
      stream_(make_stream()),
      pool_(target.device, stream(), cache_bytes),
      staging_(stream()),
      fault_record_(lasting_zeros(sizeof(Fault))),
      arrivals_(lasting_zeros(max_passes_per_launch * resident_threads / block_threads *
                              sizeof(std::uint32_t))) {}

void* Context::lasting_zeros(std::size_t bytes) {
  void* memory = pool_.allocate(bytes);
  if (memory == nullptr) throw MemoryError("the device's memory is full");
  check(cudaMemsetAsync(memory, 0, bytes, stream()), "clear memory");
  return memory;
}

void Context::upload(void* destination, const void* source, std::size_t bytes) {
  staging_.upload(destination, source, bytes);
}

void Context::download(void* destination, const void* source, std::size_t bytes) {
  staging_.download(destination, source, bytes);
  after_waiting();
}

void Context::synchronize() {
  check(cudaStreamSynchronize(stream()), "finish its work");
  after_waiting();
}

bool Context::is_set(const void* word) {
  std::uint64_t value = 0;
  read(&value, word, sizeof value);
  return value != 0;
}

void Context::after_waiting() {
  pool_.trim();
  if (!fault_expected_.exchange(false)) return;
  Fault fault{};
  staging_.download(&fault, fault_record_, sizeof fault);
  if (fault[0] == 0) return;
  upload(fault_record_, &no_fault, sizeof no_fault);
  plugin::throw_index_error(fault[1], fault[2]);
}

Grid Context::grid_for(std::int64_t threads) const {
  // Several waves of blocks let the device balance the load.
  constexpr int waves = 8, warp = 32;
  return {std::min(ceil_div(threads, block_threads), waves * resident_threads_ / block_threads),
          static_cast<int>(std::bit_ceil<std::uint64_t>(
              std::clamp<std::int64_t>(threads, warp, block_threads)))};
}

void Context::launch(CUfunction kernel, Grid grid, void** arguments) const {
  check(BK_DRIVER(cuLaunchKernel)(kernel, static_cast<unsigned>(grid.blocks), 1, 1, grid.threads, 1,
                                  1, 0, stream(), arguments, nullptr),
        "launch a kernel");
  count_launch();
}

CUfunction Context::builtin(std::string_view file, const std::string& name) const {
  return load_kernel(fmt::format("#include \"{}\"\n", file), name, target_);
}

Scratch::Scratch(Context& context, std::int64_t bytes) {
  if (bytes == 0) return;
  const auto size = static_cast<std::size_t>(bytes);
  memory_ = {context.pool().allocate(size), {&context, size}};
  if (!memory_)
    throw MemoryError(
        fmt::format("cuda:{} has no room for {} bytes of workspace", context.index(), bytes));
}

void Scratch::Release::operator()(void* memory) const {
  context->while_alive([&] { context->pool().deallocate(memory, bytes); });
}

Scratch zeroed(Context& context, std::int64_t bytes) {
  Scratch memory(context, bytes);
  check(cudaMemsetAsync(memory.get(), 0, bytes, context.stream()), "clear memory");
  return memory;
}

std::unique_ptr<plugin::Work> make_work(Context& context,
                                        std::function<void(const plugin::Arguments&)> action) {
  return std::make_unique<Action>(context.index(), std::move(action));
}

}  // namespace bk::cuda
