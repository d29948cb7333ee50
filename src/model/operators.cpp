#include "src/model/operators.hpp"

#include "bk/ops/elementwise.hpp"
#include "src/core/printable.hpp"
#include "src/model/memory_order.hpp"
#include "src/model/tensor_formats.hpp"
#include "src/model/versions.hpp"

namespace bk::detail::onnx {
namespace {

bool is_narrow(const Tensor& x) {
  return x.has_value() && (x.dtype() == float16 || x.dtype() == bfloat16);
}

Tensors apply_pointwise(const Operator& op, Call& call) {
  // Before opset 7, broadcasting did not always align the last axes.
  if ((op.traits & pointwise) == 0 || call.opset() < 7) return op.body(call);
  Tensor largest = call[0];
  int rank = 0;
  for (const Tensor& x : call.operands) {
    if (x.has_value() && x.size() > largest.size()) largest = x;
    if (x.has_value()) rank = std::max(rank, x.ndim());
  }
  const MemoryOrder order(largest);
  if (order.is_row_major() || largest.ndim() < rank) return op.body(call);
  for (Tensor& x : call.operands) {
    if (x.has_value() && x.ndim() > 0) x = order.enter(x);
  }
  return {order.leave(op.body(call)[0])};
}

Tensors apply_widened(const Operator& op, Call& call) {
  if ((op.traits & widening) == 0) return apply_pointwise(op, call);
  const Tensor first = call[0];
  for (Tensor& x : call.operands) {
    if (is_narrow(x)) x = astype(x, float32);
  }
  Tensors results = apply_pointwise(op, call);
  for (Tensor& y : results) {
    if (is_narrow(first) && y.has_value() && y.dtype() == float32) y = astype(y, first.dtype());
  }
  return results;
}

template <class... Kinds>
[[noreturn]] void rethrow_from(const Node& node, const Error& error) {
  const std::string message = fmt::format(
      "{}{}: {}", node.op, node.name.empty() ? "" : fmt::format(" \"{}\"", printable(node.name)),
      error.what());
  ((dynamic_cast<const Kinds*>(&error) != nullptr ? throw Kinds(message) : void()), ...);
  throw ValueError(message);
}

}  // namespace

const Operator* find_operator(std::string_view name) {
  static const auto table = [] {
    std::map<std::string_view, Operator> all;
    for (const auto family :
         {activation_operators,    attention_operators,   cast_operators,      control_operators,
          convolution_operators,   elementwise_operators, index_operators,     loss_operators,
          normalization_operators, packing_operators,     pooling_operators,   product_operators,
          quantization_operators,  random_operators,      recurrent_operators, reduction_operators,
          resampling_operators,    sampling_operators,    scatter_operators,   selection_operators,
          sequence_operators,      shape_operators,       signal_operators}) {
      for (const Operator& op : family()) all.emplace(op.name, op);
    }
    return all;
  }();
  const auto found = table.find(name);
  return found == table.end() ? nullptr : &found->second;
}

void note_lacking(const Node& node, std::set<std::string>& lacking) {
  if (node.op.empty()) fail<FileError>("a node names no op");
  const Operator* op = find_operator(node.op);
  if (op == nullptr) {
    lacking.insert(printable(node.op));
    return;
  }
  if (!knows_version(node.op, node.opset)) {
    lacking.insert(fmt::format("{} of opset {}", node.op, node.opset));
    return;
  }
  // consumed_inputs was a hint about memory, in opset 1.
  const std::string known = fmt::format(" consumed_inputs {} ", op->attributes);
  for (const auto& attribute : node.attributes) {
    const std::string& name = attribute.first;
    const Attribute& value = attribute.second;
    const auto note_choice = [&](const std::string& choice) {
      if (known.find(fmt::format(" {}={} ", name, choice)) == std::string::npos)
        lacking.insert(fmt::format("{} with {} {}", node.op, name, printable(choice)));
    };
    if (known.find(fmt::format(" {}=", name)) != std::string::npos) {
      if (const auto* choice = std::get_if<std::string>(&value)) note_choice(*choice);
      if (const auto* choices = std::get_if<std::vector<std::string>>(&value))
        std::ranges::for_each(*choices, note_choice);
    } else if (known.find(fmt::format(" {} ", name)) == std::string::npos) {
      lacking.insert(fmt::format("{} with {}", node.op, printable(name)));
    }
    const int64_t* code = std::get_if<int64_t>(&value);
    try {
      if (code != nullptr && *code != 0 && node.small_result == nullptr &&
          (name == "to" || name == "dtype" || name == "output_dtype"))
        dtype_of_code(*code);
    } catch (const UnsupportedError& error) {
      lacking.emplace(error.what());
    }
  }
}

Values apply_operator(const Operator& op, Call call) {
  try {
    const bool any_kind = op.body.gives_values();
    Values results = any_kind ? op.body.values(call) : as_values(apply_widened(op, call));
    const auto given = std::ssize(results);
    results.resize(call.node.outputs.size());
    for (int i = 0; i < call.outputs(); ++i)
      require(!call.wants(i) || (any_kind ? i < given : !results[i].is_empty()),
              "it has no output {}", i);
    return results;
  } catch (const Error& error) {
    rethrow_from<TypeError, IndexError, MemoryError, BackendError, TraceError, UnsupportedError>(
        call.node, error);
  }
}

}  // namespace bk::detail::onnx
