#include "src/core/host_fallback.hpp"

#include "bk/plugin/extensions.hpp"
#include "src/core/fail.hpp"
#include "src/core/registry.hpp"

namespace bk::detail {
namespace {

class HostFallback final : public plugin::Work, public plugin::Explained {
 public:
  explicit HostFallback(const Call& call)
      : device_(call.device()), operand_count_(call.operands.size()) {
    const plugin::AnyWork& description = call.description.work();
    if (const auto* function = description.as<HostFunction>()) {
      run_ = function->run;
    } else {
      refusal_ = fmt::format("{} declines this {}", device_.info().id, description.kind());
      const std::shared_ptr<const plugin::Work> work = plugin::offer(host_device(), description);
      if (!work) fail<BackendError>("{}: {}, and so does the host", call.op, refusal_);
      run_ = [work](std::span<void* const> buffers) { work->launch({.buffers = buffers}); };
    }
    for (const Tensor& x : call.operands) bytes_.push_back(x.size() * itemsize(x.dtype()));
    for (const auto& [shape, dtype] : call.results)
      bytes_.push_back(element_count(shape) * itemsize(dtype));
  }

  void launch(const plugin::Arguments& arguments) const override {
    std::vector<Tensor> copies;
    std::vector<void*> buffers;
    for (const std::size_t bytes : bytes_) {
      copies.push_back(allocate_tensor({bytes}, uint8, host_device()));
      buffers.push_back(data_of(copies.back()).memory);
    }
    for (std::size_t i = 0; i < operand_count_; ++i)
      device_.copy_to_host(buffers[i], arguments.buffers[i], bytes_[i]);
    run_(buffers);
    for (std::size_t i = operand_count_; i < buffers.size(); ++i)
      device_.copy_from_host(arguments.buffers[i], buffers[i], bytes_[i]);
  }

  Explanation explain() const override { return {"the host", refusal_}; }

 private:
  Device& device_;
  std::string refusal_;
  std::function<void(std::span<void* const>)> run_;
  std::size_t operand_count_;
  std::vector<std::size_t> bytes_;  ///< Of the operands, and then of the results.
};

}  // namespace

std::unique_ptr<plugin::Work> prepare_on_host(const Call& call) {
  return std::make_unique<HostFallback>(call);
}

}  // namespace bk::detail
