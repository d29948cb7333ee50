// The reference backend: one thread and plain loops, written to be read.

#include <cstdlib>

#include "interpreter.hpp"
#include "textbook.hpp"

namespace bk::reference {
namespace {

/// Nothing is worth preparing here, so work is just its description and the function that does it.
template <class Description>
class Deferred final : public plugin::Work {
 public:
  using Function = void (*)(const Description&, const plugin::Arguments&);

  Deferred(Function function, Description description)
      : function_(function), description_(std::move(description)) {}
  void launch(const plugin::Arguments& arguments) const override {
    function_(description_, arguments);
  }

 private:
  Function function_;
  Description description_;
};

template <class Description>
std::unique_ptr<plugin::Work> defer(typename Deferred<Description>::Function function,
                                    const Description& description) {
  return std::make_unique<Deferred<Description>>(function, description);
}

class ReferenceDevice final : public Device {
 public:
  explicit ReferenceDevice(const plugin::DeviceOptions& options)
      : Device(plugin::host_info(options)) {}

  void* allocate(std::size_t bytes) override {
    return bytes <= info().memory_bytes ? std::malloc(bytes) : nullptr;
  }
  void deallocate(void* memory, std::size_t /*bytes*/) noexcept override { std::free(memory); }

  std::unique_ptr<plugin::Work> prepare_kernel(const plugin::Kernel& kernel) override {
    return defer(interpret, kernel);
  }
  std::unique_ptr<plugin::Work> prepare_matrix_product(const plugin::MatrixProduct& work) override {
    return defer(multiply, work);
  }
  std::unique_ptr<plugin::Work> prepare_sparse_product(const plugin::SparseProduct& work) override {
    return defer(multiply_sparse, work);
  }
  std::unique_ptr<plugin::Work> prepare_correlation(const plugin::Correlation& work) override {
    return defer(correlate, work);
  }
  std::unique_ptr<plugin::Work> prepare_fft(const plugin::Fft& work) override {
    return defer(transform, work);
  }
  std::unique_ptr<plugin::Work> prepare_scan(const plugin::Scan& work) override {
    return defer(scan, work);
  }
  std::unique_ptr<plugin::Work> prepare_sort(const plugin::Sort& work) override {
    return defer(sort, work);
  }
};

}  // namespace
}  // namespace bk::reference

namespace bk::detail {

plugin::Module reference_module() {
  return {.device_count = [] { return 1; },
          .open = [](const plugin::DeviceOptions& options) -> std::unique_ptr<Device> {
            return std::make_unique<reference::ReferenceDevice>(options);
          }};
}

}  // namespace bk::detail
