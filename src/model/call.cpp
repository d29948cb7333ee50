#include "src/model/call.hpp"

#include <algorithm>

#include "src/core/printable.hpp"
#include "src/model/tensor_formats.hpp"

namespace bk::detail::onnx {
namespace {

template <class T>
T attribute_of(const Node& node, std::string_view name, std::optional<T> otherwise) {
  const auto found = node.attributes.find(name);
  if (found == node.attributes.end()) {
    require(otherwise.has_value(), "the attribute {} is missing", name);
    return *std::move(otherwise);
  }
  require(std::holds_alternative<T>(found->second), "the attribute {} has the wrong type", name);
  return std::get<T>(found->second);
}

}  // namespace

Values as_values(const Tensors& tensors) {
  Values values;
  for (const Tensor& x : tensors) values.push_back({x});
  return values;
}

Tensors as_tensors(const Values& values, std::string_view what) {
  Tensors tensors;
  for (const Value& value : values) {
    if (!value.tensor.has_value())
      fail<UnsupportedError>("{} must be a tensor, and not {}", what,
                             value.is_empty() ? "an empty optional value" : "a sequence");
    tensors.push_back(value.tensor);
  }
  return tensors;
}

Value Call::value(int operand) const {
  if (sequences.contains(operand)) return {.sequence = sequences.at(operand)};
  return {operand < std::ssize(operands) ? operands[operand] : Tensor()};
}

const Tensor& Call::operator[](int operand) const {
  require(has(operand), "input {} is missing", operand);
  return operands[operand];
}

int64_t Call::integer(std::string_view attribute, std::optional<int64_t> otherwise) const {
  return attribute_of(node, attribute, otherwise);
}
double Call::real(std::string_view attribute, std::optional<double> otherwise) const {
  return attribute_of(node, attribute, otherwise);
}
std::string Call::text(std::string_view attribute, std::optional<std::string> otherwise) const {
  return attribute_of(node, attribute, std::move(otherwise));
}

std::string_view Call::choice(std::string_view attribute,
                              std::initializer_list<std::string_view> choices) const {
  const std::string given = text(attribute, std::string(*choices.begin()));
  const auto* found = std::ranges::find(choices, given);
  if (found == choices.end())
    fail<UnsupportedError>("{} \"{}\" is not supported", attribute, printable(given));
  return *found;
}

Tensor Call::tensor(std::string_view attribute) const {
  return attribute_of<Tensor>(node, attribute, {}).to(device);
}

DType Call::dtype(std::string_view attribute, std::optional<DType> otherwise) const {
  return otherwise && !has(attribute) ? *otherwise : dtype_of_code(integer(attribute));
}

int Call::axis(std::optional<int64_t> otherwise) const {
  return axis_within(integer("axis", otherwise), (*this)[0].ndim());
}

Integers Call::integers(std::string_view attribute, int operand) const {
  if (operand != absent && has(operand)) return operands[operand].to_vector<int64_t>();
  return attribute_of(node, attribute, std::optional(Integers()));
}

std::vector<double> Call::reals(std::string_view attribute, int operand) const {
  if (operand != absent && has(operand)) return operands[operand].to_vector<double>();
  return attribute_of(node, attribute, std::optional(std::vector<double>()));
}

std::vector<std::string> Call::texts(std::string_view attribute) const {
  return attribute_of(node, attribute, std::optional(std::vector<std::string>()));
}

int axis_within(int64_t axis, int rank) {
  require(axis >= -rank && axis < rank, "there is no axis {} among {}", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::vector<int> axes_within(const Integers& axes, int rank) {
  std::vector<int> list;
  for (const int64_t axis : axes) {
    require(std::ranges::count(list, axis_within(axis, rank)) == 0, "axis {} is given twice", axis);
    list.push_back(axis_within(axis, rank));
  }
  return list;
}

std::vector<int> axes_from(int first, int rank) {
  std::vector<int> list;
  for (int axis = first; axis < rank; ++axis) list.push_back(axis);
  return list;
}

int64_t volume(const Tensor& x, int first, int stop) {
  int64_t count = 1;
  for (int axis = first; axis < stop; ++axis) count *= x.shape(axis);
  return count;
}

void require_rank(const Tensor& x, int least, int most) {
  if (x.ndim() < least || x.ndim() > most)
    fail<ValueError>("{} should have {} {} axes", describe(x),
                     x.ndim() < least ? "at least" : "at most", x.ndim() < least ? least : most);
}

int64_t bounded(int64_t value, std::string_view what, int64_t least) {
  require(value >= least && value <= INT32_MAX, "{} has the value {}, which is not from {} to {}",
          what, value, least, INT32_MAX);
  return value;
}

}  // namespace bk::detail::onnx
