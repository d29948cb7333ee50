#pragma once

#include "src/model/call.hpp"

namespace bk::detail::onnx {

/// A function of a Call that gives one tensor, several, or values of any kind.
class Body {
 public:
  template <class Function>
  Body(Function function) {
    if constexpr (std::is_invocable_r_v<Tensor, Function, const Call&>) {
      single_ = function;
    } else if constexpr (std::is_invocable_r_v<Values, Function, const Call&>) {
      any_ = function;
    } else {
      several_ = function;
    }
  }
  Tensors operator()(const Call& call) const {
    return single_ != nullptr ? Tensors{single_(call)} : several_(call);
  }
  /// If so, its op must be `uncompiled`, and `values` runs it.
  bool gives_values() const { return any_ != nullptr; }
  Values values(const Call& call) const { return any_(call); }

 private:
  Values (*any_)(const Call&) = nullptr;
  Tensor (*single_)(const Call&) = nullptr;
  Tensors (*several_)(const Call&) = nullptr;
};

enum Trait : std::uint8_t {
  /// It works on each element of operands that broadcast, so it may follow their order in memory.
  pointwise = 1,
  /// It takes several steps, so 16-bit floats are widened first, and rounded once at the end.
  widening = 2,
  /// It runs outside `compile`, since the data decides the shapes or the steps that it takes.
  uncompiled = 4,
  /// It may draw random numbers, so its results are never worked out ahead of a call.
  drawing = 8,
};

/// A set of operands, by position.
template <int... position>
inline constexpr unsigned operands = (0U | ... | (1U << position));

/// One of ONNX's ops, in all the versions that versions.cpp lists for it.
struct Operator {
  std::string_view name;
  Body body;
  /// Those that the body heeds, between spaces. A node with any other is refused. Where it lacks
  /// some of ONNX's choices, each that it has is listed as name=choice.
  std::string_view attributes = {};
  unsigned traits = 0;
  /// The operands whose values the body reads. They reach it on the host.
  unsigned read = 0;
  /// The operands of which it uses only the shape or dtype.
  unsigned form_only = 0;
  /// If set, it gives a constant operand 1 the layout that the body wants, once, at load.
  Tensor (*arrange_weights)(const Tensor&) = nullptr;
};

using Operators = std::vector<Operator>;

/// Null if the library lacks it.
const Operator* find_operator(std::string_view name);

/// Adds what the library lacks for `node`: its op, that op's version, an attribute or a type.
void note_lacking(const Node& node, std::set<std::string>& lacking);

/// Runs the body as the traits ask. An error names the node.
Values apply_operator(const Operator& op, Call call);

// The families, one to a file in ops/.
Operators activation_operators();
Operators attention_operators();
Operators cast_operators();
Operators control_operators();
Operators convolution_operators();
Operators elementwise_operators();
Operators index_operators();
Operators loss_operators();
Operators normalization_operators();
Operators packing_operators();
Operators pooling_operators();
Operators product_operators();
Operators quantization_operators();
Operators random_operators();
Operators recurrent_operators();
Operators reduction_operators();
Operators resampling_operators();
Operators sampling_operators();
Operators scatter_operators();
Operators selection_operators();
Operators sequence_operators();
Operators shape_operators();
Operators signal_operators();

}  // namespace bk::detail::onnx
