// Traces a body into a graph of its own, fuses it, and gives each of its buffers a place.

#include "src/transform/routine_lowering.hpp"

#include <algorithm>
#include <optional>

#include "src/core/fail.hpp"
#include "src/core/lowering.hpp"
#include "src/transform/launch_plan.hpp"

namespace bk::detail {
namespace {

using plugin::Address;
using plugin::Block;
using plugin::Routine;
using BufferKind = Routine::Buffer::Kind;

class RoutineBuilder {
 public:
  /// Numbers the parameters.
  explicit RoutineBuilder(const LiveParts& live) {
    for (const bool is_live : live.operands) operands.push_back(add_parameter(is_live));
    for (const bool is_live : live.results) results.push_back(add_parameter(is_live));
    ++routine.parameter_count;
  }

  /// The offset of new room in the workspace.
  std::int64_t reserve(std::int64_t bytes) {
    constexpr std::int64_t alignment = 64;
    const std::int64_t offset = routine.workspace_bytes;
    if (__builtin_add_overflow(offset, (bytes + alignment - 1) / alignment * alignment,
                               &routine.workspace_bytes))
      fail<MemoryError>("compile: the size of the intermediate values overflows");
    return offset;
  }
  Address add_local(std::int64_t offset, std::int64_t bytes) {
    return add({.kind = BufferKind::local, .offset = offset, .bytes = bytes});
  }
  Address add_local(const Tensor& like) {
    const std::int64_t bytes = bytes_of(like.dtype(), like.size());
    return add_local(reserve(bytes), bytes);
  }
  Address add_constant(const Tensor& x) {
    return add(
        {.kind = BufferKind::constant, .memory = {TensorAccess::handle(x), data_of(x).memory}});
  }

  plugin::Statement copy(const Tensor& like, const Address& from, const Address& to) {
    moved_ += 2.0 * static_cast<double>(bytes_of(like.dtype(), like.size()));
    return {plugin::Copy{like.dtype(), like.size()}, {from, to}};
  }
  void count_moved(std::int64_t bytes) { moved_ += static_cast<double>(bytes); }
  /// The bytes that the statements made since the last call move.
  double take_moved() { return std::exchange(moved_, 0); }

  LoweredRoutine finish(double moved_bytes) && {
    // It saturates, with room to spare for adding up a program's launches.
    return {std::make_shared<const Routine>(std::move(routine)),
            static_cast<std::int64_t>(std::min(moved_bytes, 0x1p52))};
  }

  Routine routine;
  std::vector<Address> operands;
  std::vector<Address> results;

 private:
  Address add(Routine::Buffer buffer) {
    routine.buffers.push_back(std::move(buffer));
    return {static_cast<int>(routine.buffers.size()) - 1};
  }
  Address add_parameter(bool is_live) {
    return is_live ? add({BufferKind::parameter, routine.parameter_count++}) : Address{-1};
  }

  double moved_ = 0;
};

/// One function of a loop or a branch, fused. Each live output has a whole slot to itself.
class CompiledBody {
 public:
  /// Whether an output may be left in the buffer of an input that it is equal to.
  using MayReturn = std::function<bool(std::size_t output, std::size_t input)>;

  CompiledBody(const StagedFunction& function, const Tensors& examples, const LiveParts& live,
               const Marks& donated_inputs, const MayReturn& may_return, Device& device)
      : input_slots_(examples.size(), -1), output_slots_(live.results.size(), -1) {
    Tensors arguments;
    for (std::size_t i = 0; i < examples.size(); ++i) {
      const Tensor& x = examples[i];
      arguments.push_back(live.operands[i] ? graph_.add_buffer_argument(x)
                          : x.size() == 0  ? allocate_tensor(x.shape(), x.dtype(), x.device())
                                           : Tensor());
      if (live.operands[i]) input_slots_[i] = data_of(arguments[i]).slot;
    }
    const Tensors outputs = spread(function.giving(live.results)(arguments), live.results);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (live.results[i]) output_slots_[i] = slot_for(outputs[i], i, may_return);
    }
    graph_.end();

    Marks exported(graph_.slots().size()), donated(exported.size());
    for (const int slot : marked(output_slots_, live.results)) exported[slot] = true;
    for (const int slot : marked(input_slots_, donated_inputs)) {
      if (slot >= 0) donated[slot] = true;
    }
    plan_.emplace(graph_, exported, donated, device, [&](int output, int input) {
      return may_return(std::ranges::find(output_slots_, output) - output_slots_.begin(),
                        input_in(input));
    });
    addresses_.resize(plan_->slot_bytes.size());
  }

  /// The input whose buffer holds an output at the end, or -1 if the output needs a place.
  int input_holding(std::size_t output) const {
    return input_in(plan_->home(output_slots_[output]));
  }

  void place_input(std::size_t input, const Address& address) {
    if (input_slots_[input] >= 0) addresses_[input_slots_[input]] = address;
  }
  void place_output(std::size_t output, const Address& address) {
    addresses_[plan_->home(output_slots_[output])] = address;
  }

  /// The statements, once the inputs and outputs have their places.
  Block finish(RoutineBuilder& builder, std::set<std::string>& fallbacks) && {
    fallbacks.merge(plan_->fallbacks);
    Marks in_arena;
    for (std::size_t slot = 0; slot < addresses_.size(); ++slot)
      in_arena.push_back(!addresses_[slot] && !is_constant(slot));
    std::vector<std::int64_t> offsets;
    const std::int64_t arena = builder.reserve(plan_->place(in_arena, offsets));

    Block block;
    for (PlannedLaunch& launch : plan_->launches) {
      plugin::Statement& statement = block.emplace_back();
      builder.count_moved(launch.bytes);
      for (std::size_t i = 0; i < launch.offsets.size(); ++i) {
        const int slot = launch.fused.slots[i];
        if (!addresses_[slot]) {
          addresses_[slot] = in_arena[slot]
                                 ? builder.add_local(arena + offsets[slot], plan_->slot_bytes[slot])
                                 : builder.add_constant(graph_.slots()[slot].constant);
        }
        statement.buffers.emplace_back(*addresses_[slot]).offset += launch.offsets[i];
      }
      if (launch.routine) {
        statement.work = launch.routine;
      } else if (launch.work) {
        statement.work = launch.work;
      } else {
        verify_if_asked(launch.fused.kernel);
        statement.work = std::move(launch.fused.kernel);
      }
    }
    return block;
  }

 private:
  bool is_constant(std::size_t slot) const {
    return slot < graph_.slots().size() && graph_.slots()[slot].kind == Slot::Kind::constant;
  }

  int input_in(int slot) const {
    const auto found = std::ranges::find(input_slots_, slot);
    return found == input_slots_.end() ? -1 : static_cast<int>(found - input_slots_.begin());
  }

  /// The output's own slot if that will do, or else that of a copy.
  int slot_for(const Tensor& output, std::size_t number, const MayReturn& may_return) {
    const TensorData& data = data_of(output);
    if (data.is_traced() && data.size == graph_.slots()[data.slot].size &&
        data.layout.offset == 0 && is_contiguous(data.shape, data.layout.strides) &&
        std::ranges::count(output_slots_, data.slot) == 0) {
      const int input = input_in(data.slot);
      if (input < 0 || may_return(number, input)) return data.slot;
    }
    return data_of(graph_.record_copy(output)).slot;
  }

  Graph graph_{true};
  std::vector<int> input_slots_;  ///< -1 for one that is not live, as for the outputs.
  std::vector<int> output_slots_;
  std::optional<LaunchPlan> plan_;
  std::vector<std::optional<Address>> addresses_;
};

/// Chains each buffer to the one that its contents move to, into rings.
std::vector<std::vector<int>> rings_of(std::map<int, int> moves_to) {
  std::vector<std::vector<int>> rings;
  while (!moves_to.empty()) {
    // A chain that is not closed must be followed from its start, which nothing moves to.
    auto link = std::ranges::find_if(moves_to, [&](const auto& entry) {
      return std::ranges::none_of(moves_to,
                                  [&](const auto& other) { return other.second == entry.first; });
    });
    if (link == moves_to.end()) link = moves_to.begin();
    std::vector<int>& ring = rings.emplace_back(1, link->first);
    for (; link != moves_to.end(); link = moves_to.find(ring.back())) {
      if (link->second != ring.front()) ring.push_back(link->second);
      moves_to.erase(link);
    }
  }
  return rings;
}

Tensor first_row(const Tensor& x) {
  Layout layout = data_of(x).layout;
  layout.strides.erase(0);
  return view(x, row_shape(x), layout);
}

LoweredRoutine lower_loop(const Loop& loop, const CallNode& node, const LiveParts& live,
                          Device& device, std::set<std::string>& fallbacks) {
  const std::size_t first_state = loop.invariant_count;
  Tensors examples = node.operands;
  for (std::size_t i = loop.first_input(); i < examples.size(); ++i)
    examples[i] = first_row(examples[i]);
  Marks is_state(examples.size());
  std::fill_n(is_state.begin() + static_cast<std::ptrdiff_t>(first_state), loop.state_count, true);
  const auto may_return = [&](std::size_t output, std::size_t input) {
    return output < loop.state_count && is_state[input];
  };
  CompiledBody body(loop.body, examples, live, is_state, may_return, device);

  RoutineBuilder builder(live);
  Routine& routine = builder.routine;
  std::vector<Address> inputs = builder.operands;
  for (std::size_t i = loop.first_input(); i < inputs.size(); ++i)
    inputs[i].stride = bytes_of(examples[i].dtype(), node.operands[i].strides()[0]);

  // A part of the state that is updated in place stays in its result. Any other is read from one
  // local and written to another, and the two change places after each step.
  std::vector<std::size_t> moving;
  for (std::size_t part = 0; part < loop.state_count; ++part) {
    const std::size_t input = first_state + part;
    if (!live.results[part] || body.input_holding(part) == static_cast<int>(input)) continue;
    moving.push_back(part);
    inputs[input] = builder.add_local(examples[input]);
    routine.before.push_back(builder.copy(examples[input], builder.operands[input], inputs[input]));
    routine.after.push_back(builder.copy(examples[input], inputs[input], builder.results[part]));
  }
  std::map<int, int> moves_to;
  for (const std::size_t part : moving) {
    const int holder = body.input_holding(part);
    const Address next =
        holder >= 0 ? inputs[holder] : builder.add_local(examples[first_state + part]);
    body.place_output(part, next);
    moves_to[next.buffer] = inputs[first_state + part].buffer;
  }
  routine.rotations = rings_of(std::move(moves_to));
  const double moved_once = builder.take_moved();

  Block last_copies;
  for (std::size_t output = loop.state_count; output < node.results.size(); ++output) {
    if (!live.results[output]) continue;
    const Tensor row = first_row(node.results[output]);
    const Address place{builder.results[output].buffer, 0, bytes_of(row.dtype(), row.size())};
    if (const int holder = body.input_holding(output); holder >= 0) {
      last_copies.push_back(builder.copy(row, inputs[holder], place));
    } else {
      body.place_output(output, place);
    }
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) body.place_input(i, inputs[i]);
  routine.body = joined(std::move(body).finish(builder, fallbacks), last_copies);

  routine.length = loop.steps.length;
  routine.reverse = loop.steps.reverse;
  if (loop.steps.ending == Steps::Ending::count) routine.count = inputs[0];
  if (loop.steps.ending == Steps::Ending::test) routine.condition = inputs[first_state];
  const auto steps =
      static_cast<double>(loop.steps.length == Steps::unbounded ? 1 : loop.steps.length);
  const double moved = moved_once + steps * builder.take_moved();
  return std::move(builder).finish(moved);
}

/// One side of a branch.
Block lower_side(const StagedFunction& function, const CallNode& node, const LiveParts& live,
                 RoutineBuilder& builder, Device& device, std::set<std::string>& fallbacks) {
  // The functions' inputs are the operands after the first.
  const auto overwritten_input = [&](std::size_t output) {
    return live.results[output] ? std::max(overwritten_operand(node, output) - 1, -1) : -1;
  };
  const std::vector<Address> inputs = sublist(builder.operands, 1);
  Marks donated(inputs.size());
  for (std::size_t output = 0; output < node.results.size(); ++output) {
    if (overwritten_input(output) >= 0) donated[overwritten_input(output)] = true;
  }
  const auto may_return = [&](std::size_t output, std::size_t input) {
    return overwritten_input(output) == static_cast<int>(input);
  };
  CompiledBody body(function, sublist(node.operands, 1), {sublist(live.operands, 1), live.results},
                    donated, may_return, device);

  // A result that shares its memory with an input is written only once no input is needed.
  Block set_aside, last_copies;
  for (std::size_t output = 0; output < node.results.size(); ++output) {
    if (!live.results[output]) continue;
    const int holder = body.input_holding(output);
    if (holder == overwritten_input(output)) {
      if (holder < 0) body.place_output(output, builder.results[output]);
      continue;
    }
    const Tensor& result = node.results[output];
    const Address local = builder.add_local(result);
    if (holder >= 0) {
      set_aside.push_back(builder.copy(result, inputs[holder], local));
    } else {
      body.place_output(output, local);
    }
    last_copies.push_back(builder.copy(result, local, builder.results[output]));
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) body.place_input(i, inputs[i]);
  return joined(std::move(body).finish(builder, fallbacks), set_aside, last_copies);
}

LoweredRoutine lower_branch(const Branch& branch, const CallNode& node, const LiveParts& live,
                            Device& device, std::set<std::string>& fallbacks) {
  RoutineBuilder builder(live);
  builder.routine.condition = builder.operands[0];
  builder.routine.body = lower_side(branch.if_true, node, live, builder, device, fallbacks);
  const double moved_if_true = builder.take_moved();
  builder.routine.otherwise = lower_side(branch.if_false, node, live, builder, device, fallbacks);
  const double moved = std::max(moved_if_true, builder.take_moved());
  return std::move(builder).finish(moved);
}

}  // namespace

LoweredRoutine lower_control_flow(const CallNode& node, const LiveParts& live, Device& device,
                                  std::set<std::string>& fallbacks) {
  const plugin::AnyWork& work = node.description.work();
  return work.as<Loop>() != nullptr
             ? lower_loop(*work.as<Loop>(), node, live, device, fallbacks)
             : lower_branch(*work.as<Branch>(), node, live, device, fallbacks);
}

}  // namespace bk::detail
