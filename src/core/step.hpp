#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>

#include "src/core/expr.hpp"
#include "src/core/tensor_data.hpp"

/// Step, the primitive that eager execution and tracing both take, and the ways to submit one.
namespace bk::detail {

using Numbers = std::span<const Number>;

/// A scalar function. Its address identifies it in caches, so it must have static storage.
struct Formula {
  std::string_view name;
  Number (*emit)(Numbers operands);
};

/// Gives its first operand.
extern const Formula copy_formula;

/// One input of a step, addressed over the step's domain.
struct Operand {
  Operand() {}  // NOLINT(modernize-use-equals-default): defaulting it would clear the strides.

  bool is_position() const { return !tensor.has_value(); }

  /// Absent for a position: an operand that loads nothing, and whose value is the address that
  /// `layout` gives, as with XLA's iota.
  Tensor tensor;
  DType dtype = int64;  ///< The dtype that it is converted to for the formula.
  /// Whether it is gathered: the value of operand `Step::index`, times `step`, adds to the address.
  bool indexed = false;
  std::int64_t step = 0;
  Layout layout;
};

/// The primitive under every op that is neither a view nor a Call: a formula applied at each point
/// of a domain, and a sink for its values.
struct Step {
  static constexpr int max_operands = 4;

  /// Stores each value in a result of the domain's shape.
  Step(const Formula& scalar_function, const Shape& iteration_space, DType result_dtype);

  /// Adds `x`, broadcast to the domain.
  Operand& read(const Tensor& x, DType as);
  Operand& read(const Tensor& x) { return read(x, x.dtype()); }
  Operand& read(const Tensor& x, DType as, const Layout& layout);
  void read_position(const Layout& layout);

  /// Makes the sink a reduction over `axes`, which the result keeps with size 1.
  void reduce(Reducer how, AxisMask axes);

  std::span<const Operand> operands() const {
    return {operand_list.data(), static_cast<std::size_t>(operand_count)};
  }

  const Formula* formula;
  DType dtype;  ///< The result's.
  SinkKind sink = SinkKind::store;
  Reducer reducer = Reducer::sum;
  bool weak = false;  ///< Whether a result that is a host scalar is weak.
  /// The number of the int64 operand that indexes a gather or a scatter, or that gives the position
  /// for argmin and argmax, or -1. It comes before the operands that use it.
  int index = -1;
  /// As `Operand::indexed` and `Operand::step`, for a scatter into the result.
  bool target_indexed = false;
  std::int64_t target_step = 0;
  /// The operands' device, unless it is set beforehand. Null while all are host scalars.
  Device* device = nullptr;

  int operand_count = 0;
  std::array<Operand, max_operands> operand_list;
  Shape domain;
  Shape shape;    ///< The result's.
  Layout target;  ///< Addresses in the result, over the domain.
};

/// Runs the step, or records it if this thread is tracing. An empty domain is not allowed unless
/// the result is empty too.
Tensor submit(Step& step);

/// A tensor written piecewise by stores that between them cover it. If they `overlap`, the later
/// wins.
Tensor assemble(std::span<Step> pieces, bool overlap);

/// Runs the step now, into memory of the result's shape and dtype.
void execute(const Step& step, Device& device, void* result);

}  // namespace bk::detail
