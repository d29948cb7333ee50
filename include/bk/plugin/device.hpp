#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "bk/device.hpp"
#include "bk/error.hpp"
#include "bk/export.hpp"
#include "bk/plugin/kernel.hpp"
#include "bk/plugin/work.hpp"

namespace bk {
namespace plugin {

/// A module built against another version is refused when it is loaded. Its source still builds.
inline constexpr int contract_version = 1;

/// What varies between launches. The spans are valid only until `launch` returns.
struct Arguments {
  std::span<void* const> buffers = {};       ///< Addresses in the device's memory.
  std::span<const Word> scalars = {};        ///< For a Kernel.
  std::span<const std::int64_t> sizes = {};  ///< For a Kernel: see `Geometry`.
};

/// Work that is prepared once and launched many times, by several threads at once too.
class BK_API Work {
 public:
  Work() = default;
  Work(const Work&) = delete;
  Work& operator=(const Work&) = delete;
  virtual ~Work();

  /// Does the work, or queues it behind the device's earlier work.
  virtual void launch(const Arguments& arguments) const = 0;
};

}  // namespace plugin

/// What a backend implements. Any thread may call any member. Work may run later than it is
/// launched, but in the order of the calls.
class BK_API Device {
 public:
  /// `info` is fixed from then on.
  explicit Device(DeviceInfo info) : info_(std::move(info)) {}
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device();

  /// What it was made with.
  const DeviceInfo& info() const { return info_; }

  /// At least one byte, aligned to 16, or null if there is no room. The library adds byte offsets
  /// to the pointer, and reads through it only if `info().host_memory` is set.
  virtual void* allocate(std::size_t bytes) = 0;
  /// Takes back what `allocate` gave for that many bytes. Work that uses it may still be queued.
  virtual void deallocate(void* memory, std::size_t bytes) noexcept = 0;

  /// Returns once the host's memory may be used again. The default suits host memory.
  virtual void copy_from_host(void* destination, const void* source, std::size_t bytes);
  /// Returns once the bytes have arrived. The default suits host memory.
  virtual void copy_to_host(void* destination, const void* source, std::size_t bytes);
  /// Waits until all work is done. The default suits a device that queues nothing.
  virtual void synchronize() {}

  /// The one kind of work that every device must do.
  virtual std::unique_ptr<plugin::Work> prepare_kernel(const plugin::Kernel& kernel) = 0;

  /// Null, the default, declines the work. The library then does it with Kernels.
  virtual std::unique_ptr<plugin::Work> prepare_matrix_product(const plugin::MatrixProduct& work);
  /// If it is declined, Kernels serve.
  virtual std::unique_ptr<plugin::Work> prepare_sparse_product(const plugin::SparseProduct& work);
  /// If it is declined, Kernels serve.
  virtual std::unique_ptr<plugin::Work> prepare_correlation(const plugin::Correlation& work);
  /// Null, the default, declines the work. The reference backend then does it on the host.
  virtual std::unique_ptr<plugin::Work> prepare_fft(const plugin::Fft& work);
  /// If it is declined, the host serves.
  virtual std::unique_ptr<plugin::Work> prepare_scan(const plugin::Scan& work);
  /// If it is declined, the host serves.
  virtual std::unique_ptr<plugin::Work> prepare_sort(const plugin::Sort& work);

 private:
  DeviceInfo info_;
};

namespace plugin {

/// The resolved `Settings` of a device that is to be opened.
struct DeviceOptions {
  std::string id;                      ///< For `DeviceInfo::id`.
  int index = 0;                       ///< Less than `Module::device_count()`.
  int threads = 0;                     ///< 0 means one for each core.
  std::size_t memory_cache_bytes = 0;  ///< The most freed memory to keep for reuse.
  bool deterministic = false;          ///< Forbids choices that are made by timing.
  bool native_code = true;             ///< Whether `cpu` may generate machine code.
};

/// A backend's entry points. Either may throw an Error that says why the backend cannot start.
struct Module {
  int version = contract_version;   ///< That which the module was built against.
  int (*device_count)() = nullptr;  ///< How many devices it can open.
  std::unique_ptr<Device> (*open)(const DeviceOptions& options) = nullptr;  ///< Starts one of them.
};

/// Adds a backend that is part of the program itself. A name can be registered once.
BK_API void register_backend(const std::string& name, const Module& module);

/// Describes the host's processor and memory, for a backend that runs there.
BK_API DeviceInfo host_info(const DeviceOptions& options);

}  // namespace plugin
}  // namespace bk

/// The one function that the module libbk_backend_NAME.so defines.
extern "C" BK_API const bk::plugin::Module* bk_backend_module();
