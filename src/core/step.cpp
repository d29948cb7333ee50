#include "src/core/step.hpp"

#include <algorithm>

#include "src/core/fail.hpp"
#include "src/core/graph.hpp"
#include "src/core/registry.hpp"

namespace bk::detail {
namespace {

/// Checks that traced operands belong to this thread's trace, and says whether there are any.
bool reads_traced(const Step& step, const Graph* graph) {
  bool traced = false;
  for (const Operand& operand : step.operands()) {
    if (operand.is_position() || !data_of(operand.tensor).is_traced()) continue;
    check_in_trace(step.formula->name, operand.tensor, graph);
    traced = true;
  }
  return traced;
}

/// Whether a step's domain has more points than any operand has elements, as in a broadcast or a
/// long `arange`. Constant folding would store that, where fusion can avoid it.
bool expands(const Step& step) {
  constexpr std::int64_t max_folded_range = std::int64_t{1} << 16;
  std::int64_t largest = 1;
  for (const Operand& operand : step.operands()) {
    const std::int64_t count =
        element_count(step.domain, varying_axes(step.domain, operand.layout.strides));
    largest = std::max(largest, operand.is_position() ? std::min(count, max_folded_range) : count);
  }
  return element_count(step.domain) > largest;
}

Tensor host_scalar_result(const Step& step) {
  alignas(16) std::array<std::byte, 16> element{};
  execute(step, host_device(), element.data());
  return host_scalar(step.dtype, element.data(), step.weak);
}

}  // namespace

const Formula copy_formula{"copy", [](Numbers x) { return x[0]; }};

Step::Step(const Formula& scalar_function, const Shape& iteration_space, DType result_dtype)
    : formula(&scalar_function),
      dtype(result_dtype),
      domain(iteration_space),
      shape(iteration_space),
      target{contiguous_strides(iteration_space)} {}

Operand& Step::read(const Tensor& x, DType as) {
  const TensorData& data = data_of(x);
  Operand& operand = operand_list[operand_count++];
  operand.tensor = x;
  operand.dtype = as;
  operand.layout.offset = data.layout.offset;
  for (int axis = data.shape.size() - domain.size(); axis < data.shape.size(); ++axis) {
    operand.layout.strides.push_back(axis < 0 || data.shape[axis] == 1 ? 0
                                                                       : data.layout.strides[axis]);
  }
  if (data.device != device) device = common_device(formula->name, device, data.device);
  return operand;
}

Operand& Step::read(const Tensor& x, DType as, const Layout& layout) {
  Operand& operand = read(x, as);
  operand.layout = layout;
  return operand;
}

void Step::read_position(const Layout& layout) { operand_list[operand_count++].layout = layout; }

void Step::reduce(Reducer how, AxisMask axes) {
  sink = SinkKind::reduce;
  reducer = how;
  for (int axis = 0; axis < domain.size(); ++axis)
    shape[axis] = has_axis(axes, axis) ? 1 : domain[axis];
  target.strides = contiguous_strides(shape);
  for (int axis = 0; axis < domain.size(); ++axis) {
    if (has_axis(axes, axis)) target.strides[axis] = 0;
  }
}

Tensor submit(Step& step) {
  Graph* graph = active_graph();
  const bool traced = reads_traced(step, graph);
  if (step.device == nullptr && !step.shape.empty()) step.device = &default_device();
  if (graph != nullptr && element_count(step.shape) != 0 && (traced || expands(step)))
    return graph->record(step);
  if (step.device == nullptr) return host_scalar_result(step);

  Tensor result = allocate_tensor(step.shape, step.dtype, *step.device);
  if (data_of(result).size != 0) execute(step, *step.device, data_of(result).memory);
  return result;
}

Tensor assemble(std::span<Step> pieces, bool overlap) {
  Graph* graph = active_graph();
  Device* device = nullptr;
  bool traced = false;
  for (const Step& piece : pieces) {
    traced = reads_traced(piece, graph) || traced;
    device = common_device(piece.formula->name, device, piece.device);
  }
  if (device == nullptr) device = &default_device();
  for (Step& piece : pieces) piece.device = device;
  if (traced && element_count(pieces[0].shape) != 0) return graph->record_pieces(pieces, overlap);

  Tensor result = allocate_tensor(pieces[0].shape, pieces[0].dtype, *device);
  for (const Step& piece : pieces) {
    if (element_count(piece.domain) != 0) execute(piece, *device, data_of(result).memory);
  }
  return result;
}

}  // namespace bk::detail
