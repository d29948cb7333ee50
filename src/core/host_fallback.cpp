#include "src/core/host_fallback.hpp"

#include "bk/plugin/extensions.hpp"
#include "src/core/fail.hpp"
#include "src/core/registry.hpp"

namespace bk::detail {
namespace {

class HostFallback final : public plugin::Work, public plugin::Explained {
 public:
  explicit HostFallback(const Call& call)
      : device_(call.device()),
        kind_(call.description.work().kind()),
        work_(plugin::offer(host_device(), call.description.work())),
        operand_count_(call.operands.size()) {
    if (!work_) fail<BackendError>("{}: {}, and so does the host", call.op, refusal());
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
    work_->launch({.buffers = buffers});
    for (std::size_t i = operand_count_; i < buffers.size(); ++i)
      device_.copy_from_host(arguments.buffers[i], buffers[i], bytes_[i]);
  }

  Explanation explain() const override { return {"the host", refusal()}; }

 private:
  std::string refusal() const {
    return fmt::format("{} declines this {}", device_.info().id, kind_);
  }

  Device& device_;
  std::string_view kind_;
  std::unique_ptr<plugin::Work> work_;
  std::size_t operand_count_;
  std::vector<std::size_t> bytes_;  ///< Of the operands, and then of the results.
};

}  // namespace

std::unique_ptr<plugin::Work> prepare_on_host(const Call& call) {
  return std::make_unique<HostFallback>(call);
}

}  // namespace bk::detail
