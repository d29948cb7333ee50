#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "src/core/prepared_calls.hpp"
#include "src/core/step.hpp"

/// The graph that `compile` records while it traces a function.
namespace bk::detail {

/// A buffer of a graph, or a host scalar that is passed to it. Traced tensors are views of slots.
struct Slot {
  enum class Kind { argument, scalar_argument, constant, computed };

  Kind kind;
  DType dtype;
  std::int64_t size = 0;
  int argument = -1;
  Tensor constant = {};
  std::vector<int> writers = {};  ///< The nodes that write it, in order.
  bool assembled = false;         ///< Whether several steps each write a piece of it,
  bool overlapping = false;       ///< and if so, whether the order of the pieces matters.
};

struct StepNode {
  Step step;
  int target;  ///< The slot that it writes.
  /// For each operand, its slot, or -1 for a position or a host scalar known at trace time.
  std::array<int, Step::max_operands> sources;
  int scope = 0;  ///< The number of the SeparateSteps that it was recorded under, or 0.
};

/// A Call that owns its description, operands and result types.
struct CallNode {
  Call call() const { return {op, description, fallback, operands, result_types}; }

  std::string_view op;
  CallDescription description;
  Fallback fallback;
  std::vector<Tensor> operands;
  std::vector<ResultType> result_types;
  std::vector<Tensor> results = {};  ///< Traced.
  std::vector<int> sources = {};     ///< The slot of each operand,
  std::vector<int> targets = {};     ///< and of each result.
  /// Whether it is a loop or a branch, which the compiler lowers and no device is offered.
  bool is_control_flow = false;
};

using Node = std::variant<StepNode, CallNode>;

/// The steps and calls of a traced function, in program order. From its construction until `end`, a
/// Graph records those that its thread submits, in place of any graph that did before.
class Graph {
 public:
  /// The graph of a `body` is that of a loop or a branch.
  explicit Graph(bool body = false);
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() { end(); }
  void end();

  /// The traced stand-in for the next argument. Its addresses count from the argument's first
  /// element.
  Tensor add_argument(const Tensor& example);

  /// The same for an argument that is in the device's memory even if it is a host scalar.
  Tensor add_buffer_argument(const Tensor& example);

  /// A scalar argument that the caller does not pass: `next` gives it afresh for each call.
  Tensor add_hidden_argument(DType dtype, std::function<Tensor()> next);

  /// A step equal to an earlier one gives the earlier result.
  Tensor record(const Step& step);
  /// Memoises `run` by step: an equal step gets the first one's result. The step's operands stay
  /// alive as long as the graph.
  Tensor once(const Step& step, const std::function<Tensor()>& run);
  /// As `assemble`.
  Tensor record_pieces(std::span<const Step> pieces, bool overlap);
  /// As `submit`. A call equal to an earlier one gives the earlier results.
  bool record(const Call& call, std::span<Tensor> results);

  /// Adds a loop or a branch, whose results are like `examples`. No operand is a literal or a
  /// scalar argument. `device` is that of the work within it, or null.
  std::vector<Tensor> record_control_flow(std::string_view op, const CallDescription& description,
                                          std::span<const Tensor> operands,
                                          std::span<const Tensor> examples, Device* device);
  /// A row-major copy of `x` in a slot that is shared with no other value. A host scalar stays one.
  /// One that is `elidable` is kept out of fusion, so that the compiler can drop its launch.
  Tensor record_copy(const Tensor& x, bool elidable = false);

  /// Whether `x` is known to hold +0 everywhere.
  bool is_zero(const Tensor& x) const;

  std::uint64_t id() const { return id_; }
  bool is_body() const { return is_body_; }
  /// Null if all the work is on host scalars.
  Device* device() const { return device_; }
  const std::vector<Slot>& slots() const { return slots_; }
  const std::deque<Node>& nodes() const { return nodes_; }
  const std::vector<std::function<Tensor()>>& hidden_arguments() const { return hidden_; }
  /// A cache, which has the calls that were offered to the device during the trace.
  PreparedCalls& prepared_calls() const { return prepared_calls_; }
  /// A sentence for each op that fell back to kernels.
  const std::set<std::string>& fallbacks() const { return fallbacks_; }

 private:
  friend class SeparateSteps;

  void use_device(std::string_view op, Device* device);
  Tensor add_slot(std::shared_ptr<TensorData> data, Slot slot);
  Tensor add_result(std::string_view op, const ResultType& type, Device* device, bool weak = false);
  Tensor add_result(const Step& step);
  int source_of(const Tensor& x);
  int source_of(const Operand& operand);
  void add_node(const Step& step, int target);
  const CallNode& add_node(const Call& call);

  std::uint64_t id_;
  bool is_body_;
  Graph* outer_;
  Device* device_ = nullptr;
  int scope_ = 0;
  int scope_count_ = 0;
  int argument_count_ = 0;
  std::vector<Slot> slots_;
  std::deque<Node> nodes_;
  std::vector<std::function<Tensor()>> hidden_;
  std::map<std::pair<const void*, DType>, int> constants_;
  std::unordered_map<std::string, Tensor> results_;
  /// The calls among the nodes, by a key of their operands and result types.
  std::unordered_multimap<std::string, const CallNode*> calls_;
  mutable PreparedCalls prepared_calls_;
  std::set<std::string> fallbacks_;
};

/// The graph that this thread is tracing, or null.
Graph* active_graph();

/// Throws a TraceError that names `op` unless the traced tensor `x` belongs to `graph`.
void check_in_trace(std::string_view op, const Tensor& x, const Graph* graph);

/// Throws a TraceError that names `op` if `x` is traced or wrapped, and so has no contents.
void require_concrete(std::string_view op, const Tensor& x);

class Stager;

/// Within its lifetime, steps on this thread run at once even during a trace. Given a graph or a
/// stager, they go there instead.
class TracePause {
 public:
  explicit TracePause(Graph* graph = nullptr, Stager* stager = nullptr);
  TracePause(const TracePause&) = delete;
  TracePause& operator=(const TracePause&) = delete;
  ~TracePause();

 private:
  Graph* paused_graph_;
  Stager* paused_stager_;
};

/// Within its lifetime, the active graph shares no step or call with those recorded outside it. So
/// what a checkpoint computes again is really computed again.
class SeparateSteps {
 public:
  SeparateSteps();
  SeparateSteps(const SeparateSteps&) = delete;
  SeparateSteps& operator=(const SeparateSteps&) = delete;
  ~SeparateSteps();

 private:
  Graph* graph_;
  int outer_ = 0;
};

}  // namespace bk::detail
