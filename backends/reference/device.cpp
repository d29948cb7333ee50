// The reference backend: one thread and plain loops, written to be read.

#include <cstdlib>

#include "bk/plugin/any_work.hpp"
#include "bk/plugin/extensions.hpp"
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

class ReferenceDevice final : public plugin::ExtensibleDevice, public plugin::InPlaceKernels {
 public:
  explicit ReferenceDevice(const plugin::DeviceOptions& options)
      : ExtensibleDevice(plugin::host_info(options)) {}

  void* allocate(std::size_t bytes) override {
    return bytes <= info().memory_bytes ? std::malloc(bytes) : nullptr;
  }
  void deallocate(void* memory, std::size_t /*bytes*/) noexcept override { std::free(memory); }

  std::unique_ptr<plugin::Work> prepare_kernel(const plugin::Kernel& kernel) override {
    return defer(interpret, kernel);
  }
  std::unique_ptr<plugin::Work> prepare_work(const plugin::AnyWork& work) override {
    return work.visit([](const auto& description) { return defer(compute, description); });
  }
  std::int64_t min_in_place_bytes() const override { return 0; }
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
