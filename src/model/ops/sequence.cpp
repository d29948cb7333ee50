// Sequences of tensors, and optional values. They exist only between the compiled stages.

#include "src/model/ops/common.hpp"

namespace bk::detail::onnx {
namespace {

const Tensors& items_of(const Call& call) {
  require(call.sequences.contains(0), "input 0 should be a sequence");
  return *call.sequences.at(0);
}

Value sequence_of(Tensors items) {
  return {.sequence = std::make_shared<const Tensors>(std::move(items))};
}

/// The place in the sequence that `operand` gives, or by default `last`, the last that it may give.
int64_t place_in_sequence(const Call& call, int operand, int64_t last) {
  const int64_t size = std::ssize(items_of(call)),
                given = call.has(operand) ? call[operand].item<int64_t>() : last;
  if (given < -size || given > last)
    fail<IndexError>("there is no position {} in a sequence of {}", given, size);
  return given < 0 ? given + size : given;
}

Values constructed(const Call& call) {
  Tensors items;
  for (int i = 0; i < call.count(); ++i) items.push_back(call[i]);
  return {sequence_of(items)};
}

Values item_at(const Call& call) {
  const Tensors& items = items_of(call);
  return {{items[place_in_sequence(call, 1, std::ssize(items) - 1)]}};
}

Values with_item(const Call& call) {
  Tensors items = items_of(call);
  items.insert(items.begin() + place_in_sequence(call, 2, std::ssize(items)), call[1]);
  return {sequence_of(std::move(items))};
}

Values without_item(const Call& call) {
  Tensors items = items_of(call);
  items.erase(items.begin() + place_in_sequence(call, 1, std::ssize(items) - 1));
  return {sequence_of(std::move(items))};
}

Values item_count(const Call& call) {
  return {{full({}, std::ssize(items_of(call)), int64, call.device)}};
}

Values joined_items(const Call& call) {
  const Tensors& items = items_of(call);
  require(!items.empty(), "the sequence is empty");
  const bool stacks = call.flag("new_axis");
  const int axis = axis_within(call.integer("axis"), items[0].ndim() + (stacks ? 1 : 0));
  return {{stacks ? stack(items, axis) : concat(items, axis)}};
}

/// Operand 1 has the size of each part, or one size for all but the last.
Values split_into_items(const Call& call) {
  const int axis = call.axis(0);
  Integers sizes;
  if (call.has(1) && call[1].ndim() > 0) {
    sizes = call[1].to_vector<int64_t>();
  } else {
    const int64_t each = call.has(1) ? bounded(call[1].item<int64_t>(), "split") : 1;
    for (int64_t left = call[0].shape(axis); left > 0; left -= each)
      sizes.push_back(std::min(each, left));
  }
  Tensors items = split_by_sizes(call[0], axis, sizes);
  if (!call.has(1) && !call.flag("keepdims", true)) {
    for (Tensor& item : items) item = squeeze(item, axis);
  }
  return {sequence_of(std::move(items))};
}

/// The body takes an item of each operand that is a sequence, and the whole of any other.
Values mapped_items(const Call& call) {
  const std::size_t count = items_of(call).size();
  for (const auto& [operand, items] : call.sequences)
    require(operand >= call.count() || items->size() == count, "the sequences differ in length");
  std::vector<Tensors> columns(call.outputs());
  for (std::size_t i = 0; i < count; ++i) {
    Values inputs;
    for (int operand = 0; operand < call.count(); ++operand)
      inputs.push_back(
          {call.sequences.contains(operand) ? (*call.sequences.at(operand))[i] : call[operand]});
    const Tensors results = as_tensors(call.run_subgraph("body", inputs), "an item");
    require(results.size() == columns.size(), "its body gives {} values, and should give {}",
            results.size(), columns.size());
    for (std::size_t output = 0; output < results.size(); ++output)
      columns[output].push_back(results[output]);
  }
  Values sequences;
  for (Tensors& column : columns) sequences.push_back(sequence_of(std::move(column)));
  return sequences;
}

Values has_element(const Call& call) {
  return {{full({}, !call.value(0).is_empty(), bool_, call.device)}};
}

Values element_of(const Call& call) {
  require(!call.value(0).is_empty(), "the optional value is empty");
  return {call.value(0)};
}

}  // namespace

Operators sequence_operators() {
  return {
      {"SequenceEmpty", constructed, "dtype", uncompiled},
      {"SequenceConstruct", constructed, "", uncompiled},
      {"SequenceAt", item_at, "", uncompiled, operands<1>},
      {"SequenceInsert", with_item, "", uncompiled, operands<2>},
      {"SequenceErase", without_item, "", uncompiled, operands<1>},
      {"SequenceLength", item_count, "", uncompiled},
      {"SequenceMap", mapped_items, "body", uncompiled},
      {"ConcatFromSequence", joined_items, "axis new_axis", uncompiled},
      {"SplitToSequence", split_into_items, "axis keepdims", uncompiled, operands<1>},
      {"Optional", [](const Call& call) { return Values{call.value(0)}; }, "type", uncompiled},
      {"OptionalHasElement", has_element, "", uncompiled},
      {"OptionalGetElement", element_of, "", uncompiled},
  };
}

}  // namespace bk::detail::onnx
