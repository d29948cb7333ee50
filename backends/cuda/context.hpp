#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "bk/plugin/device.hpp"
#include "compiler.hpp"
#include "device/shared.hpp"
#include "pool.hpp"
#include "staging.hpp"

namespace bk::cuda {

struct Grid {
  std::int64_t blocks = 1;
  int threads = block_threads;
};

/// Whether an index was out of range, that index and the size, as `check_index` in
/// device/scalar.cuh writes them.
using Fault = std::array<std::int64_t, 3>;

/// The most passes that share a launch.
inline constexpr int max_passes_per_launch = 8;

/// One device with its stream and memory. The device must be current for every call.
class Context {
 public:
  Context(const Target& target, std::int64_t resident_threads, std::size_t cache_bytes);

  int index() const { return target_.device; }
  const Target& target() const { return target_; }
  /// The threads that it takes to fill the device.
  std::int64_t resident_threads() const { return resident_threads_; }
  cudaStream_t stream() const { return stream_.get(); }
  Pool& pool() { return pool_; }

  /// For destructors: calls `action` with the device current, and swallows any Error.
  template <class Action>
  void while_alive(Action action) const noexcept {
    try {
      const CurrentDevice current(index());
      action();
    } catch (const Error&) {
      // The process is ending or was forked, or the device has failed, which the next call reports.
    }
  }

  void upload(void* destination, const void* source, std::size_t bytes);
  /// These two wait for the stream, and throw the IndexError of any kernel that ran before.
  void download(void* destination, const void* source, std::size_t bytes);
  void synchronize();
  /// These two wait for the stream as well, but an IndexError stays pending. A word has 64 bits.
  void read(void* destination, const void* source, std::size_t bytes) {
    staging_.download(destination, source, bytes);
  }
  bool is_set(const void* word);

  /// Where kernels record an index out of range. Call `expect_fault` after launching one.
  void* fault_record() const { return fault_record_; }
  void expect_fault() { fault_expected_ = true; }

  /// Counters for `arrives_last` in device/accumulators.cuh, which are 0 between launches. Each
  /// pass of a launch may use as many as there are resident blocks.
  void* arrivals() const { return arrivals_; }

  /// A grid for a grid-stride loop with work for so many threads. The block size is a power of two.
  Grid grid_for(std::int64_t threads) const;
  void launch(CUfunction kernel, Grid grid, void** arguments) const;

  /// `launch` counts itself. A call of one of NVIDIA's libraries counts as one.
  void count_launch() const { ++launch_count_; }
  std::int64_t launch_count() const { return launch_count_; }

  /// Launches the kernel `name` of a file in device/. Its parameters are pointers, i64 or
  /// structures.
  template <class... Args>
  void launch(std::string_view file, const std::string& name, Grid grid, Args... arguments) const {
    static_assert(((sizeof(Args) % sizeof(std::int64_t) == 0) && ...));
    launch(builtin(file, name), grid, std::array<void*, sizeof...(Args)>{&arguments...}.data());
  }

 private:
  CUfunction builtin(std::string_view file, const std::string& name) const;
  void after_waiting();
  /// Memory that lasts as long as the pool.
  void* lasting_zeros(std::size_t bytes);

  Target target_;
  std::int64_t resident_threads_;
  Owned<cudaStream_t, cudaStreamDestroy> stream_;
  Pool pool_;
  Staging staging_;
  void* fault_record_;
  void* arrivals_;
  std::atomic<bool> fault_expected_ = false;
  mutable std::atomic<std::int64_t> launch_count_ = 0;
};

/// Device memory that the launches made during this object's life may use.
class Scratch {
 public:
  Scratch() = default;
  /// No room is a MemoryError. For 0 bytes the pointer is null.
  Scratch(Context& context, std::int64_t bytes);

  void* get() const { return memory_.get(); }

 private:
  struct Release {
    void operator()(void* memory) const;

    Context* context;
    std::size_t bytes;
  };

  std::unique_ptr<void, Release> memory_{nullptr, {}};
};

Scratch zeroed(Context& context, std::int64_t bytes);

/// Work that calls `action` with the context's device current.
std::unique_ptr<plugin::Work> make_work(Context& context,
                                        std::function<void(const plugin::Arguments&)> action);

inline std::int64_t bytes_of(std::int64_t count, DType dtype) {
  return count * static_cast<std::int64_t>(itemsize(dtype));
}

inline void* advanced(void* memory, std::int64_t count, DType dtype) {
  return static_cast<std::byte*>(memory) + bytes_of(count, dtype);
}

inline bool is_aligned(const void* memory, std::int64_t bytes) {
  return reinterpret_cast<std::uintptr_t>(memory) % static_cast<std::uintptr_t>(bytes) == 0;
}

}  // namespace bk::cuda
