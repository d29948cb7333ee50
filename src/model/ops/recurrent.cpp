// RNN, GRU and LSTM, each a scan over its sequence.

#include "bk/control.hpp"
#include "src/core/printable.hpp"
#include "src/model/ops/common.hpp"

namespace bk::detail::onnx {
namespace {

/// One direction of a layer. The operands are X, W, R, B, the lengths, the first h and c, and P.
struct Cell {
  Cell(const Call& layer, int number, std::vector<std::string> usual)
      : call(layer),
        direction(number),
        size(layer[2].shape(-1)),
        recurrence(matrix_transpose(layer[2][number])),
        activations(std::move(usual)) {
    const int64_t rows = call[2].shape(-2);
    const Tensor biases =
        call.has(3) ? call[3][direction] : zeros({2 * rows}, call[0].dtype(), call.device);
    input_bias = slice_axis(biases, 0, {.stop = rows});
    recurrent_bias = slice_axis(biases, 0, {.start = rows});
    const std::vector<std::string> given = call.texts("activations");
    const std::size_t count = activations.size();
    require(given.empty() || given.size() >= (direction + 1) * count,
            "there are too few activations");
    if (!given.empty())
      std::copy_n(given.begin() + static_cast<int64_t>(direction * count), count,
                  activations.begin());
  }

  /// The columns of `count` gates from `first` on.
  Tensor gate(const Tensor& x, int first, int count = 1) const {
    return slice_axis(x, -1, {first * size, (first + count) * size});
  }

  Tensor activate(int which, const Tensor& x, bool clips = true) const {
    const Tensor limited =
        clips && call.has("clip") ? clip(x, -call.real("clip"), call.real("clip")) : x;
    const std::string& name = activations[which];
    if (name == "Sigmoid") return sigmoid(limited);
    if (name == "Tanh") return tanh(limited);
    if (name == "Relu") return where(limited <= 0, 0, limited);
    fail<UnsupportedError>("the activation \"{}\" is not supported", printable(name));
  }

  const Call& call;
  int direction;
  int64_t size;
  Tensor recurrence;
  std::vector<std::string> activations;
  Tensor input_bias;
  Tensor recurrent_bias;
};

// Each takes the input's part of the gates, and the states.

Tensors simple_step(const Cell& cell, const Tensor& input, const Tensors& state) {
  return {cell.activate(0, input + matmul(state[0], cell.recurrence) + cell.recurrent_bias)};
}

Tensors gated_step(const Cell& cell, const Tensor& input, const Tensors& state) {
  const Tensor& h = state[0];
  const auto recurrent = [&](const Tensor& x, int first, int count) {
    return matmul(x, cell.gate(cell.recurrence, first, count)) +
           cell.gate(cell.recurrent_bias, first, count);
  };
  const Tensor gates = cell.activate(0, cell.gate(input, 0, 2) + recurrent(h, 0, 2));
  const Tensor update = cell.gate(gates, 0), reset = cell.gate(gates, 1);
  const Tensor memory = cell.call.flag("linear_before_reset") ? reset * recurrent(h, 2, 1)
                                                              : recurrent(reset * h, 2, 1);
  return {(1 - update) * cell.activate(1, cell.gate(input, 2) + memory) + update * h};
}

Tensors long_memory_step(const Cell& cell, const Tensor& input, const Tensors& state) {
  const Tensor gates = input + matmul(state[0], cell.recurrence) + cell.recurrent_bias;
  const auto opening = [&](int gate, const Tensor& c) {
    const Tensor level = cell.gate(gates, gate);
    return cell.activate(
        0, cell.call.has(7) ? level + cell.gate(cell.call[7][cell.direction], gate) * c : level);
  };
  const Tensor admitted = opening(0, state[1]),
               kept = cell.call.flag("input_forget") ? 1 - admitted : opening(2, state[1]);
  const Tensor c = kept * state[1] + admitted * cell.activate(1, cell.gate(gates, 3));
  return {opening(1, c) * cell.activate(2, c, false), c};
}

Tensors run_layer(const Call& call, Tensors (*step)(const Cell&, const Tensor&, const Tensors&),
                  int states, const std::vector<std::string>& activations) {
  for (int operand = 0; operand < 3; ++operand) require_rank(call[operand], 3, 3);
  const bool batch_first = call.flag("layout");
  const auto swapped = [&](const Tensor& x) { return batch_first ? moveaxis(x, 0, 1) : x; };
  const std::string_view way = call.choice("direction", {"forward", "reverse", "bidirectional"});
  const Tensor x = swapped(call[0]);
  const int64_t length = bounded(x.shape(0), "the sequence's length");
  std::vector<Tensors> results(1 + states);
  for (int direction = 0; direction < (way == "bidirectional" ? 2 : 1); ++direction) {
    const Cell cell(call, direction, activations);
    const Tensor inputs = matmul(x, matrix_transpose(call[1][direction])) + cell.input_bias;
    Tensors first;
    for (int i = 0; i < states; ++i)
      first.push_back(call.has(5 + i) ? swapped(call[5 + i])[direction]
                                      : zeros({x.shape(1), cell.size}, x.dtype(), call.device));
    const auto advance = [&](Tensors last, const std::pair<Tensor, Tensor>& row) {
      const Tensors next = step(cell, row.first, last);
      const auto while_running = [&](const Tensor& a, const Tensor& b) {
        return call.has(4) ? where(expand_dims(call[4], 1) > row.second, a, b) : a;
      };
      for (int i = 0; i < states; ++i) last[i] = while_running(next[i], last[i]);
      return std::pair(last, while_running(next[0], 0));
    };
    const auto [state, outputs] = scan(advance, first, std::pair(inputs, positions(length, call)),
                                       {.reverse = way == "reverse" || direction == 1});
    results[0].push_back(outputs);
    for (int i = 0; i < states; ++i) results[1 + i].push_back(state[i]);
  }
  Tensors stacked{batch_first ? moveaxis(stack(results[0], 1), 2, 0) : stack(results[0], 1)};
  for (int i = 0; i < states; ++i) stacked.push_back(swapped(stack(results[1 + i])));
  return stacked;
}

}  // namespace

Operators recurrent_operators() {
  return {
      {"RNN", [](const Call& call) { return run_layer(call, simple_step, 1, {"Tanh"}); },
       "activations=Sigmoid activations=Tanh activations=Relu clip direction hidden_size layout "
       "output_sequence",
       widening},
      {"GRU",
       [](const Call& call) {
         return run_layer(call, gated_step, 1, {"Sigmoid", "Tanh"});
       },
       "activations=Sigmoid activations=Tanh activations=Relu clip direction hidden_size layout "
       "output_sequence linear_before_reset",
       widening},
      {"LSTM",
       [](const Call& call) {
         return run_layer(call, long_memory_step, 2, {"Sigmoid", "Tanh", "Tanh"});
       },
       "activations=Sigmoid activations=Tanh activations=Relu clip direction hidden_size layout "
       "output_sequence input_forget",
       widening},
  };
}

}  // namespace bk::detail::onnx
