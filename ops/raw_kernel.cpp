// cuda::RawKernel, over the backend's RawKernels interface.

#include "bk/cuda.hpp"
#include "bk/ops/creation.hpp"
#include "bk/plugin/extensions.hpp"
#include "bk/plugin/raw_kernels.hpp"
#include "ops/operands.hpp"
#include "src/core/fail.hpp"
#include "src/core/stager.hpp"

namespace bk {

using namespace detail;

plugin::RawFunction::~RawFunction() = default;
plugin::RawKernels::~RawKernels() = default;

std::int64_t cuda::launch_count(const Device& device) {
  const auto* counter = dynamic_cast<const plugin::LaunchCounter*>(&device);
  if (counter == nullptr)
    fail<BackendError>("launch_count: {} is not a CUDA device", device.info().id);
  return counter->launch_count();
}

cuda::RawKernel::RawKernel(Device& device, const std::string& source, const std::string& name)
    : device_(&device) {
  auto* builder = dynamic_cast<plugin::RawKernels*>(&device);
  if (builder == nullptr)
    fail<BackendError>("RawKernel: {} is not a CUDA device", device.info().id);
  function_ = builder->build(source, name);
}

std::vector<Tensor> cuda::RawKernel::launch(const LaunchOptions& options,
                                            const std::vector<Argument>& arguments) const {
  if (active_graph() != nullptr || Stager::active() != nullptr)
    fail<TraceError>(
        "RawKernel: it cannot be launched within a compiled function, or a loop that is traced");
  std::vector<Tensor> inputs, outputs;
  std::vector<std::byte*> pointers(arguments.size());
  std::vector<std::span<const std::byte>> bytes;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Argument& argument = arguments[i];
    if (!argument.bytes_.empty()) {
      bytes.emplace_back(argument.bytes_);
      continue;
    }
    if (argument.output_) {
      const Output& output = *argument.output_;
      outputs.push_back(materialize(zeros(output.shape, output.dtype, *device_), output.dtype));
    } else {
      require_concrete("RawKernel", argument.input_);
      common_device("RawKernel", device_, data_of(argument.input_).device);
      inputs.push_back(dense(argument.input_, argument.input_.dtype(), device_));
    }
    pointers[i] = data_of(argument.output_ ? outputs.back() : inputs.back()).first();
    bytes.push_back(std::as_bytes(std::span(&pointers[i], 1)));
  }
  function_->launch(options, bytes);
  return outputs;
}

}  // namespace bk
