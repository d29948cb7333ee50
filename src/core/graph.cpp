#include "src/core/graph.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "src/core/fail.hpp"
#include "src/core/stager.hpp"

namespace bk::detail {
namespace {

thread_local Graph* active = nullptr;
thread_local Stager* active_stager = nullptr;

/// Serialises a node's fields, as the key for common-subexpression elimination.
class NodeKey {
 public:
  template <class... Fields>
  void add(const Fields&... fields) {
    (add_field(fields), ...);
  }
  std::string bytes() && { return std::move(bytes_); }

 private:
  template <class T>
  void add_field(const T& field) {
    const auto word = static_cast<std::uint64_t>(field);
    bytes_.append(reinterpret_cast<const char*>(&word), sizeof word);
  }
  void add_field(const Shape& shape) {
    add_field(shape.size());
    for (const std::int64_t size : shape) add_field(size);
  }
  void add_field(const Layout& layout) { add(layout.strides, layout.offset); }

  std::string bytes_;
};

}  // namespace

Graph* active_graph() { return active; }

Stager* Stager::active() { return active_stager; }

TracePause::TracePause(Graph* graph, Stager* stager)
    : paused_graph_(std::exchange(active, graph)),
      paused_stager_(std::exchange(active_stager, stager)) {}

TracePause::~TracePause() {
  active = paused_graph_;
  active_stager = paused_stager_;
}

SeparateSteps::SeparateSteps() : graph_(active) {
  if (graph_ != nullptr) outer_ = std::exchange(graph_->scope_, ++graph_->scope_count_);
}

SeparateSteps::~SeparateSteps() {
  if (graph_ != nullptr) graph_->scope_ = outer_;
}

void check_in_trace(std::string_view op, const Tensor& x, const Graph* graph) {
  if (graph == nullptr || data_of(x).trace != graph->id()) {
    fail<TraceError>(
        "{}: the traced {} is used after its trace has ended, or on another thread. "
        "Return it from the compiled function instead",
        op, describe(x));
  }
}

void require_concrete(std::string_view op, const Tensor& x) {
  if (level_of(x) != 0) {
    check_level(op, x);
    if (wrapper_of(x).is_staged())
      fail<TraceError>(
          "{}: the {} is inside a loop, a branch or a checkpoint that is being traced, and has no "
          "values yet. Branch on it with cond or where, or return it and use it outside",
          op, describe(x));
    if (wrapper_of(x).is_batched())
      fail<TraceError>(
          "{}: under vmap, the {} stands for a whole batch, and has no one value. Return it from "
          "the mapped function and use it outside",
          op, describe(x));
    fail<TraceError>(
        "{}: it has no derivative, and the {} is being differentiated. Use stop_gradient, or give "
        "it a derivative with custom_vjp",
        op, describe(x));
  }
  if (!data_of(x).is_traced()) return;
  check_in_trace(op, x, enclosing_graph());
  fail<TraceError>(
      "{}: the {} is being traced by compile and has no values yet. "
      "Return it from the compiled function and use it outside",
      op, describe(x));
}

Graph::Graph(bool body) : is_body_(body), outer_(std::exchange(active, this)) {
  static std::atomic<std::uint64_t> last_id = 0;
  id_ = ++last_id;
}

void Graph::end() {
  if (active == this) active = outer_;
}

Tensor Graph::add_slot(std::shared_ptr<TensorData> data, Slot slot) {
  data->trace = id_;
  data->slot = static_cast<int>(slots_.size());
  slots_.push_back(std::move(slot));
  return TensorAccess::wrap(std::move(data));
}

Tensor Graph::add_argument(const Tensor& example) {
  if (!example.has_value()) {
    ++argument_count_;
    return example;
  }
  const TensorData& given = data_of(example);
  auto data = make_data(given.shape, given.dtype, given.device);
  data->weak = given.weak;
  data->layout.strides = given.layout.strides;
  const auto kind = given.device == nullptr ? Slot::Kind::scalar_argument : Slot::Kind::argument;
  return add_slot(std::move(data), {kind, given.dtype, given.size, argument_count_++});
}

Tensor Graph::add_buffer_argument(const Tensor& example) {
  Tensor stand_in = add_argument(example);
  slots_.back().kind = Slot::Kind::argument;
  return stand_in;
}

Tensor Graph::add_hidden_argument(DType dtype, std::function<Tensor()> next) {
  hidden_.push_back(std::move(next));
  return add_slot(make_data({}, dtype, nullptr),
                  {Slot::Kind::scalar_argument, dtype, 1, argument_count_++});
}

void Graph::use_device(std::string_view op, Device* device) {
  if (device != nullptr && device_ != nullptr && device != device_) {
    fail<TraceError>("{}: a compiled function runs on one device, but this one uses {} and {}", op,
                     device_->info().id, device->info().id);
  }
  if (device != nullptr) device_ = device;
}

Tensor Graph::add_result(std::string_view op, const ResultType& type, Device* device, bool weak) {
  use_device(op, device);
  auto data = make_data(type.shape, type.dtype, device);
  data->weak = weak && device == nullptr;
  const std::int64_t size = data->size;
  return add_slot(std::move(data), {Slot::Kind::computed, type.dtype, size});
}

Tensor Graph::add_result(const Step& step) {
  return add_result(step.formula->name, {step.shape, step.dtype}, step.device, step.weak);
}

int Graph::source_of(const Tensor& x) {
  const TensorData& data = data_of(x);
  if (data.is_traced() || data.device == nullptr) return data.slot;
  const auto [entry, added] =
      constants_.try_emplace({data.memory, data.dtype}, static_cast<int>(slots_.size()));
  if (added) slots_.push_back({Slot::Kind::constant, data.dtype, data.size, -1, x});
  return entry->second;
}

int Graph::source_of(const Operand& operand) {
  return operand.is_position() ? -1 : source_of(operand.tensor);
}

void Graph::add_node(const Step& step, int target) {
  StepNode node{step, target, {}, scope_};
  node.sources.fill(-1);
  for (int i = 0; i < step.operand_count; ++i) node.sources[i] = source_of(step.operand_list[i]);
  slots_[target].writers.push_back(static_cast<int>(nodes_.size()));
  nodes_.emplace_back(std::move(node));
}

const CallNode& Graph::add_node(const Call& call) {
  CallNode node{call.op,
                call.description.copy(),
                call.fallback,
                {call.operands.begin(), call.operands.end()},
                {call.results.begin(), call.results.end()}};
  for (const Tensor& x : call.operands) node.sources.push_back(source_of(x));
  for (const ResultType& type : call.results) {
    node.results.push_back(add_result(call.op, type, &call.device()));
    node.targets.push_back(data_of(node.results.back()).slot);
    slots_.back().writers.push_back(static_cast<int>(nodes_.size()));
  }
  return std::get<CallNode>(nodes_.emplace_back(std::move(node)));
}

Tensor Graph::record(const Step& step) {
  element_count(step.domain);  // Refuses a domain that overflows.
  return once(step, [&] {
    Tensor result = add_result(step);
    add_node(step, data_of(result).slot);
    return result;
  });
}

Tensor Graph::once(const Step& step, const std::function<Tensor()>& run) {
  NodeKey key;
  key.add(reinterpret_cast<std::uintptr_t>(step.formula), step.dtype, step.sink, step.reducer,
          step.weak, step.index, step.target_indexed, step.target_step, step.domain, step.shape,
          step.target, reinterpret_cast<std::uintptr_t>(step.device), scope_);
  for (const Operand& operand : step.operands()) {
    key.add(source_of(operand), operand.is_position(), operand.dtype, operand.indexed, operand.step,
            operand.layout);
    if (operand.is_position()) continue;
    const TensorData& data = data_of(operand.tensor);
    key.add(data.dtype, data.scalar[0], data.scalar[1]);
  }

  std::string bytes = std::move(key).bytes();
  if (const auto found = results_.find(bytes); found != results_.end()) return found->second;
  return results_.emplace(std::move(bytes), run()).first->second;
}

Tensor Graph::record_pieces(std::span<const Step> pieces, bool overlap) {
  Tensor result = add_result(pieces[0]);
  const int target = data_of(result).slot;
  slots_[target].assembled = true;
  slots_[target].overlapping = overlap;
  for (const Step& piece : pieces) {
    if (element_count(piece.domain) != 0) add_node(piece, target);
  }
  return result;
}

bool Graph::record(const Call& call, std::span<Tensor> results) {
  // Most calls are prepared after fusion. One that can fall back to kernels is prepared now, since
  // the op must trace its fallback if the device declines, and only preparing tells.
  if (call.fallback == Fallback::kernels && !prepared_calls_.work_for(call)) {
    fallbacks_.insert(fmt::format("{} runs as kernels, since {} declines this {}", call.op,
                                  call.device().info().id, call.description.work().kind()));
    return false;
  }
  NodeKey key;
  key.add(scope_);
  for (const Tensor& x : call.operands)
    key.add(source_of(x), x.dtype(), x.shape(), data_of(x).layout);
  for (const auto& [shape, dtype] : call.results) key.add(shape, dtype);
  std::string bytes = std::move(key).bytes();

  const auto [first, last] = calls_.equal_range(bytes);
  auto found = std::find_if(first, last, [&](const auto& entry) {
    return entry.second->description == call.description;
  });
  if (found == last) found = calls_.emplace(std::move(bytes), &add_node(call));
  std::ranges::copy(found->second->results, results.begin());
  return true;
}

std::vector<Tensor> Graph::record_control_flow(std::string_view op,
                                               const CallDescription& description,
                                               std::span<const Tensor> operands,
                                               std::span<const Tensor> examples, Device* device) {
  use_device(op, device);
  CallNode node{op, description.copy(), Fallback::host, {operands.begin(), operands.end()}, {}};
  node.is_control_flow = true;
  for (const Tensor& x : operands) {
    if (data_of(x).is_traced()) check_in_trace(op, x, this);
    use_device(op, data_of(x).device);
    node.sources.push_back(source_of(x));
  }
  for (const Tensor& example : examples) {
    const TensorData& like = data_of(example);
    node.result_types.push_back({like.shape, like.dtype});
    node.results.push_back(add_result(op, node.result_types.back(), like.device, like.weak));
    node.targets.push_back(data_of(node.results.back()).slot);
    slots_.back().writers.push_back(static_cast<int>(nodes_.size()));
  }
  return std::get<CallNode>(nodes_.emplace_back(std::move(node))).results;
}

Tensor Graph::record_copy(const Tensor& x, bool elidable) {
  if (data_of(x).is_traced()) check_in_trace("copy", x, this);
  Step copy(copy_formula, x.shape(), x.dtype());
  copy.read(x);
  copy.weak = data_of(x).weak;
  return record_pieces({&copy, 1}, elidable);
}

bool Graph::is_zero(const Tensor& x) const {
  if (data_of(x).trace != id_) return false;
  const Slot& slot = slots_[data_of(x).slot];
  if (slot.kind != Slot::Kind::computed || slot.assembled) return false;
  const auto* node = std::get_if<StepNode>(&nodes_[slot.writers[0]]);
  if (node == nullptr) return false;
  const Operand& source = node->step.operand_list[0];
  return node->step.formula == &copy_formula && node->step.sink == SinkKind::store &&
         node->sources[0] < 0 && !source.is_position() &&
         data_of(source.tensor).scalar == std::array<Word, 2>{};
}

}  // namespace bk::detail
