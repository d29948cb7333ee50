#include "ops/host_work.hpp"

namespace bk::detail {
namespace {

class HostWork final : public plugin::Work {
 public:
  HostWork(Device& device, std::unique_ptr<plugin::Work> work, std::size_t operand_bytes,
           std::size_t result_bytes)
      : device_(device),
        work_(std::move(work)),
        operand_bytes_(operand_bytes),
        result_bytes_(result_bytes) {}

  void launch(const plugin::Arguments& arguments) const override {
    const Tensor operand = allocate_tensor({operand_bytes_}, uint8, host_device());
    const Tensor result = allocate_tensor({result_bytes_}, uint8, host_device());
    const std::array<void*, 2> buffers{data_of(operand).memory, data_of(result).memory};
    device_.copy_to_host(buffers[0], arguments.buffers[0], operand_bytes_);
    work_->launch({.buffers = buffers});
    device_.copy_from_host(arguments.buffers[1], buffers[1], result_bytes_);
  }

 private:
  Device& device_;
  std::unique_ptr<plugin::Work> work_;
  std::size_t operand_bytes_;
  std::size_t result_bytes_;
};

}  // namespace

std::unique_ptr<plugin::Work> through_host(Device& device, std::unique_ptr<plugin::Work> work,
                                           std::size_t operand_bytes, std::size_t result_bytes) {
  return std::make_unique<HostWork>(device, std::move(work), operand_bytes, result_bytes);
}

}  // namespace bk::detail
