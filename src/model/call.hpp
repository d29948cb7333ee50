#pragma once

#include <functional>

#include "bk/ops/random.hpp"
#include "src/core/fail.hpp"
#include "src/model/graph.hpp"

namespace bk::detail::onnx {

using Tensors = std::vector<Tensor>;

/// A tensor, a sequence of them, or neither, which is an optional value that is empty.
struct Value {
  bool is_empty() const { return !tensor.has_value() && sequence == nullptr; }

  Tensor tensor = {};
  std::shared_ptr<const Tensors> sequence = {};
};
using Values = std::vector<Value>;

Values as_values(const Tensors& tensors);
/// A value that is no tensor is an UnsupportedError, which names it as `what`.
Tensors as_tensors(const Values& values, std::string_view what);

/// What an op is given: a node's operands and attributes. Asking for what is missing or of another
/// type is a ValueError.
struct Call {
  const Tensor& operator[](int operand) const;
  bool has(int operand) const { return operand < count() && operands[operand].has_value(); }
  /// An operand of any kind. `operator[]` and `has` see tensors alone.
  Value value(int operand) const;
  int count() const { return node.own_inputs; }
  int opset() const { return node.opset; }
  int outputs() const { return static_cast<int>(node.outputs.size()); }
  bool wants(int output) const { return output < outputs() && node.outputs[output] != absent; }

  bool has(std::string_view attribute) const { return node.attributes.contains(attribute); }
  int64_t integer(std::string_view attribute, std::optional<int64_t> otherwise = {}) const;
  bool flag(std::string_view attribute, bool otherwise = false) const {
    return integer(attribute, otherwise ? 1 : 0) != 0;
  }
  double real(std::string_view attribute, std::optional<double> otherwise = {}) const;
  std::string text(std::string_view attribute, std::optional<std::string> otherwise = {}) const;
  /// Text that must be one of `choices`, by default the first.
  std::string_view choice(std::string_view attribute,
                          std::initializer_list<std::string_view> choices) const;
  Tensor tensor(std::string_view attribute) const;
  DType dtype(std::string_view attribute, std::optional<DType> otherwise = {}) const;
  /// The attribute "axis", within the rank of operand 0.
  int axis(std::optional<int64_t> otherwise = {}) const;

  /// Newer opsets give as an operand on the host what older ones give as an attribute. These are
  /// empty if neither is given.
  Integers integers(std::string_view attribute, int operand = absent) const;
  std::vector<double> reals(std::string_view attribute, int operand = absent) const;
  std::vector<std::string> texts(std::string_view attribute) const;

  const Node& node;
  Tensors operands;
  Device& device;  ///< Where the results belong.
  std::function<Values(std::string_view attribute, const Values& inputs)> run_subgraph;
  /// For an op that is not compiled as a rule: runs a function of this call under `compile`. It is
  /// traced once for each `key` and shapes, and the result is absent if tracing it fails. A node
  /// that runs on the host has none.
  std::function<std::optional<Tensors>(const Integers& key,
                                       const std::function<Tensors(const Call&)>&)>
      try_compiled = {};
  /// The node's own stream, if its op draws random numbers.
  const RandomStream* stream = nullptr;
  /// The operands that are sequences, by position.
  std::map<int, std::shared_ptr<const Tensors>> sequences = {};
};

/// `axis` counted from the start.
int axis_within(int64_t axis, int rank);
/// The same for axes that must all differ.
std::vector<int> axes_within(const Integers& axes, int rank);
/// From `first` up to `rank`.
std::vector<int> axes_from(int first, int rank);
/// The number of elements over the axes from `first` to before `stop`.
int64_t volume(const Tensor& x, int first, int stop);

template <class... Args>
void require(bool holds, fmt::string_view format, const Args&... args) {
  if (!holds) fail<ValueError>(format, args...);
}
void require_rank(const Tensor& x, int least, int most = max_rank);
/// `value` itself, if it is from `least` to 2^31. Sums and products of two such cannot overflow.
int64_t bounded(int64_t value, std::string_view what, int64_t least = 1);

}  // namespace bk::detail::onnx
