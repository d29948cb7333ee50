// compile: traces a function once for each signature of its arguments, and caches the programs.

#include "bk/compile.hpp"

#include <algorithm>
#include <atomic>

#include "bk/detail/inspect.hpp"
#include "bk/plugin/fork.hpp"
#include "src/core/fail.hpp"
#include "src/core/transform_levels.hpp"
#include "src/transform/program.hpp"

namespace bk::detail {
namespace {

/// The size of each compiled function's cache, which evicts the least recently used trace.
constexpr std::size_t max_traces = 64;

struct Trace {
  Trace(std::vector<std::int64_t> signature, std::shared_ptr<const void> result, const Graph& graph,
        std::span<const Tensor> tensors)
      : key(std::move(signature)), form(std::move(result)), program(graph, tensors) {}

  std::vector<std::int64_t> key;
  std::shared_ptr<const void> form;
  Program program;
};

/// Makes `arguments.structure` the cache key, by adding each tensor's dtype, device, shape and
/// strides.
void complete_key(Leaves& arguments) {
  std::vector<std::int64_t>& key = arguments.structure;
  for (const Tensor& x : arguments.tensors) {
    if (!x.has_value()) {
      key.push_back(-1);
      continue;
    }
    const TensorData& data = data_of(x);
    if (data.is_symbolic()) require_concrete("compile", x);
    key.push_back(data.shape.size() << 8 | static_cast<int>(data.dtype) << 1 |
                  static_cast<int>(data.weak));
    key.push_back(reinterpret_cast<std::intptr_t>(data.device));
    for (int axis = 0; axis < data.shape.size(); ++axis) {
      key.push_back(data.shape[axis]);
      key.push_back(data.shape[axis] == 1 ? 0 : data.layout.strides[axis]);
    }
  }
}

std::shared_ptr<const Trace> make_trace(const Leaves& arguments, const Traces::Tracer& tracer) {
  Graph graph;
  std::vector<Tensor> stand_ins;
  stand_ins.reserve(arguments.tensors.size());
  for (const Tensor& x : arguments.tensors) stand_ins.push_back(graph.add_argument(x));
  Leaves results;
  std::shared_ptr<const void> form = tracer(stand_ins.data(), results);
  graph.end();
  for (const Tensor& x : results.tensors) check_level("compile", x);
  return std::make_shared<const Trace>(arguments.structure, std::move(form), graph,
                                       results.tensors);
}

}  // namespace

class Traces::Cache {
 public:
  std::shared_ptr<const Trace> find_or_trace(Leaves& arguments, const Tracer& tracer) {
    complete_key(arguments);
    std::shared_ptr<const Trace>
        evicted;  // Declared first, so that it frees its memory after the lock is gone.
    std::unique_lock lock(plugin::fork_safe_mutex<Cache>());
    const auto found = std::ranges::find(traces_, arguments.structure, &Trace::key);
    if (found != traces_.end()) {
      std::rotate(traces_.begin(), found, found + 1);
      return traces_.front();
    }
    lock.unlock();
    std::shared_ptr<const Trace> trace = make_trace(arguments, tracer);
    ++made_;
    lock.lock();
    traces_.insert(traces_.begin(), trace);
    if (traces_.size() > max_traces) {
      evicted = std::move(traces_.back());
      traces_.pop_back();
    }
    return trace;
  }

  std::int64_t made() const { return made_; }

 private:
  std::atomic<std::int64_t> made_ = 0;
  std::vector<std::shared_ptr<const Trace>> traces_;  ///< Most recently used first.
};

Traces::Traces() : cache_(std::make_shared<Cache>()) {}

Traces::Outcome Traces::run(Leaves& arguments, const Tracer& tracer) const {
  if (is_within_transform()) {
    // The function may capture values of the enclosing `compile`, `grad` or `vmap`, so it is called
    // directly and gets no trace of its own.
    Leaves results;
    std::shared_ptr<const void> form = tracer(arguments.tensors.data(), results);
    return {std::move(form), std::move(results.tensors)};
  }
  const std::shared_ptr<const Trace> trace = cache_->find_or_trace(arguments, tracer);
  return {trace->form, trace->program.run(arguments.tensors)};
}

CompileReport Traces::report(Leaves& arguments, const Tracer& tracer) const {
  if (is_within_transform())
    fail<TraceError>("report: cannot be called within a compiled function, or under grad or vmap");
  CompileReport report = cache_->find_or_trace(arguments, tracer)->program.report();
  report.traces = cache_->made();
  return report;
}

}  // namespace bk::detail
