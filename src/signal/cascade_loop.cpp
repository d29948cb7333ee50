// The loop that runs a cascade. In a trace it is a `scan`. Op by op that would take microseconds
// for each sample, so a plain call runs a compiled loop too.

#include <algorithm>
#include <cstdlib>
#include <list>

#include "bk/control.hpp"
#include "bk/ops/index.hpp"
#include "bk/plugin/fork.hpp"
#include "src/core/graph.hpp"
#include "src/signal/cascade.hpp"
#include "src/signal/samples.hpp"
#include "src/transform/program.hpp"

namespace bk::detail {
namespace {

/// Up to this many delays in all, each is a tensor of its own, and a step is one kernel. A section
/// with more keeps them in one tensor, so that the code does not grow with its order.
constexpr std::int64_t max_separate_delays = 16;
/// A plain call works on chunks of about this many elements, which stay in the cache.
constexpr std::int64_t chunk_elements = 1 << 14;
/// A chunk's samples are an odd multiple of this, so that its channels fall in different sets of
/// the cache.
constexpr std::int64_t chunk_unit = 16;
constexpr std::int64_t min_chunk_units = 16, max_chunk_units = 256;
constexpr std::size_t max_kept_programs = 64;

/// One sample's step through a cascade.
class Recurrence {
 public:
  explicit Recurrence(const Cascade& cascade)
      : cascade_(cascade), is_long_(cascade.order() > max_separate_delays) {}

  /// The cascade's state as the loop carries it.
  Tensors first_delays() const {
    if (is_long_) return {cascade_.state[0]};
    Tensors delays;
    for (std::int64_t i = 0; i < cascade_.sections(); ++i) {
      for (std::int64_t k = 0; k < cascade_.order(); ++k) delays.push_back(cascade_.state[i][k]);
    }
    return delays;
  }
  Tensor state_of(const Tensors& delays) const {
    return reshape(stack(delays), cascade_.state.shape());
  }

  /// The next delays, and the output.
  std::pair<Tensors, Tensor> operator()(Tensors z, Tensor x) const {
    const std::int64_t order = cascade_.order();
    for (std::int64_t i = 0; i < cascade_.sections(); ++i) {
      const Tensor b = cascade_.b[i], a = cascade_.a[i];
      const Tensor y = b[0] * x + (is_long_ ? z[0][0] : z[i * order]);
      if (is_long_) {
        const Tensor shifted = pad(slice_axis(z[0], 0, {1}), {{.after = 1}, {}});
        z[0] = slice_axis(b, 0, {1}) * x + shifted - a * y;
      }
      // Each step waits for the last one's y, so the term with y comes last.
      for (std::int64_t k = 0, at = i * order; k < order && !is_long_; ++k, ++at)
        z[at] = (k + 1 < order ? b[k + 1] * x + z[at + 1] : b[k + 1] * x) - a[k] * y;
      x = y;
    }
    return {std::move(z), std::move(x)};
  }

 private:
  const Cascade& cascade_;
  bool is_long_;
};

signal::Filtered scan_samples(const Cascade& cascade) {
  const Recurrence step(cascade);
  const auto [delays, y] = scan(step, step.first_delays(), cascade.x);
  return {y, step.state_of(delays)};
}

/// Filters only the first `count` samples, so that one program serves every length up to a chunk's.
signal::Filtered loop_over_first(const Cascade& cascade, const Tensor& count) {
  const Recurrence step(cascade);
  const auto body = [&](const Tensor& i, const std::pair<Tensors, Tensor>& state) {
    const auto [delays, y] = step(state.first, take(cascade.x, i));
    return std::pair(delays, scatter(state.second, i, y));
  };
  const auto [delays, y] =
      fori_loop(0, count, body, std::pair(step.first_delays(), zeros_like(cascade.x)));
  return {y, step.state_of(delays)};
}

/// The loop for a chunk's operands, with a count if it is not full. `compile` would not
/// do here, since within `grad` or `vmap` it only calls its function.
std::shared_ptr<const Program> program_for(const Tensors& operands) {
  using Key = std::vector<std::int64_t>;
  using Entry = std::pair<Key, std::shared_ptr<const Program>>;
  static auto& recent = *new std::list<Entry>;  // Most recently used first.
  Key key{reinterpret_cast<std::intptr_t>(&operands[0].device())};
  for (const Tensor& x : operands) {
    key.push_back(static_cast<int>(x.dtype()));
    key.insert(key.end(), x.shape().begin(), x.shape().end());
    for (int axis = 0; axis < x.ndim(); ++axis)
      key.push_back(x.shape(axis) == 1 ? 0 : x.strides()[axis]);
  }
  std::list<Entry> evicted;  // Declared first, so that it frees its memory after the lock is gone.
  std::unique_lock lock(plugin::fork_safe_mutex<Recurrence>());
  if (const auto found = std::ranges::find(recent, key, &Entry::first); found != recent.end()) {
    recent.splice(recent.begin(), recent, found);
    return found->second;
  }
  lock.unlock();

  Graph graph;
  Tensors x;
  for (const Tensor& operand : operands) x.push_back(graph.add_argument(operand));
  const Cascade chunk{x[0], x[1], x[2], x[3]};
  const auto [y, state] = x.size() == 4 ? scan_samples(chunk) : loop_over_first(chunk, x[4]);
  graph.end();
  auto program = std::make_shared<const Program>(graph, std::array{y, state});

  lock.lock();
  recent.emplace_front(key, program);
  if (recent.size() > max_kept_programs) evicted.splice(evicted.end(), recent, --recent.end());
  return program;
}

/// `size` samples from `start` on, with zeros past the end, in memory with no gaps. Samples that
/// are neighbours in memory stay so, since the loop reads across the channels of a chunk in the
/// cache more quickly than a copy can transpose them.
Tensor chunk_from(const Tensor& x, std::int64_t start, std::int64_t size) {
  const Tensor part = slice_axis(x, 0, {start, start + size});
  if (std::abs(x.strides()[0]) < std::abs(x.strides()[1]))
    return matrix_transpose(contiguous(stretch_of(matrix_transpose(part), 0, size)));
  return contiguous(part.shape(0) == size ? part
                                          : pad(part, {{.after = size - part.shape(0)}, {}}));
}

/// Chunks have one of two shapes whatever the signal's length, so a new length needs no new
/// program.
signal::Filtered run_in_chunks(const Cascade& cascade) {
  const std::int64_t length = cascade.x.shape(0), channels = cascade.x.shape(1);
  const std::int64_t units =
      std::clamp(chunk_elements / chunk_unit / channels, min_chunk_units, max_chunk_units);
  const bool is_short = length <= 4 * chunk_unit;
  const std::int64_t chunk = is_short ? chunk_unit : (units | 1) * chunk_unit;
  const std::int64_t width = chunk_elements / chunk_unit / (is_short ? 1 : units);

  signal::Filtered whole{empty(cascade.x.shape(), cascade.x.dtype(), cascade.x.device()),
                         empty(cascade.state.shape(), cascade.x.dtype(), cascade.x.device())};
  for (std::int64_t first = 0; first < channels; first += width) {
    const Slice some{first, first + width};
    const auto own = [&](const Tensor& all) {
      return all.shape(-1) == 1 ? all : slice_axis(all, -1, some);
    };
    const Tensor b = contiguous(own(cascade.b)), a = contiguous(own(cascade.a)), x = own(cascade.x);
    Tensor state = own(cascade.state);
    for (std::int64_t start = 0; start < length; start += chunk) {
      const std::int64_t count = std::min(chunk, length - start);
      Tensors operands{b, a, chunk_from(x, start, chunk), contiguous(state)};
      if (count < chunk) operands.emplace_back(count);
      const Tensors results = program_for(operands)->run(operands);
      slice_assign(whole.y, {{start, start + count}, some}, slice_axis(results[0], 0, {0, count}));
      state = results[1];
    }
    slice_assign(whole.zf, {{}, {}, some}, state);
  }
  return whole;
}

}  // namespace

signal::Filtered run_cascade(const Cascade& cascade) {
  const std::int64_t together = std::max<std::int64_t>(max_separate_delays / cascade.order(), 1);
  Tensor y = cascade.x;
  Tensors states;
  for (std::int64_t first = 0; first < cascade.sections(); first += together) {
    const Cascade part = cascade.part({first, first + together}, y);
    const signal::Filtered done =
        active_graph() != nullptr ? scan_samples(part) : run_in_chunks(part);
    y = done.y;
    states.push_back(done.zf);
  }
  return {y, states.size() == 1 ? states[0] : concat(states)};
}

}  // namespace bk::detail
