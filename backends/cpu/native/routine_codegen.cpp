// Each small local is an `alloca`, so that LLVM can keep a loop's state in registers.

#include "routine_codegen.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "bk/plugin/extensions.hpp"
#include "context.hpp"
#include "storage_formats.hpp"

namespace bk::cpu::native {
namespace {

using plugin::Routine;
using Nested = std::shared_ptr<const Routine>;
using PreparedCall = std::shared_ptr<const plugin::Work>;

/// LLVM takes about a second over this many values.
constexpr std::size_t max_routine_values = 6000;
/// The results of all the sinks that reduce or scatter, whose sums may be on the stack.
constexpr int64_t max_routine_sums = 4096;
constexpr int64_t max_stack_local_bytes = 256;
constexpr int64_t trips_between_polls = 256;
constexpr Type byte{Type::Kind::integer, 8};

struct Size {
  std::size_t values = 0;
  int64_t sums = 0;
};

std::optional<std::string_view> refusal_of(const Routine& routine, Size& size) {
  for (const plugin::Block* block :
       {&routine.before, &routine.body, &routine.otherwise, &routine.after}) {
    for (const plugin::Statement& statement : *block) {
      // A replay lets a large product pack its constant operand.
      if (const auto* call = std::get_if<PreparedCall>(&statement.work);
          call != nullptr && dynamic_cast<const plugin::Specializable*>(call->get()) != nullptr)
        return "";
      if (const auto* nested = std::get_if<Nested>(&statement.work)) {
        if (const auto refusal = refusal_of(**nested, size)) return refusal;
      }
      const auto* kernel = std::get_if<plugin::Kernel>(&statement.work);
      if (kernel == nullptr) continue;
      // The report names a Kernel that runs on tiles anyway.
      const Choice choice = choose_plan(*kernel);
      if (!choice.plan || choice.plan->work >= parallel_work || choice.plan->round_trips != 0)
        return "";
      for (const plugin::Sink& sink : kernel->sinks) {
        if (sink.kind == plugin::SinkKind::store) continue;
        if (sink.reducer != plugin::Reducer::sum) return "";
        size.sums += choice.plan->geometry.count(sink.access);
      }
      if (size.sums > max_routine_sums) return "";
      size.values += kernel->values.size();
      if (size.values > max_routine_values) return "LLVM would take too long over so large a body";
    }
  }
  return std::nullopt;
}

class RoutineGenerator {
 public:
  RoutineGenerator() : operations_(ir_, target_), countdown_(ir_.variable(i64)) {
    ir_.splits_partial_vectors = true;
    store(countdown_, ir_.integer(trips_between_polls));
  }

  RoutineSource write(const Routine& routine) && {
    std::vector<Val> parameters;
    for (int i = 0; i < routine.parameter_count; ++i) parameters.push_back(entry_of("%buffers", i));
    write_routine(routine, parameters);
    return {{std::move(ir_).finish(entry_parameters), std::move(operations_.loops)},
            std::move(constants_),
            std::move(calls_)};
  }

 private:
  /// The buffers of one Routine. Each base is a variable that holds a pointer.
  struct Frame {
    const Routine& routine;
    std::vector<Val> bases = {};
    Val row = {};
  };

  static bool is_on_stack(const Routine::Buffer& buffer) {
    return buffer.kind == Routine::Buffer::Kind::local && buffer.bytes <= max_stack_local_bytes;
  }

  Val entry_of(const char* list, int64_t number) {
    return load(advance(ir_.named(pointer, list), pointer, ir_.integer(number)), pointer);
  }

  Val base_of(const Routine::Buffer& buffer, const std::vector<Val>& parameters) {
    if (is_on_stack(buffer)) return ir_.variable(byte, std::max<int64_t>(buffer.bytes, 1));
    if (buffer.kind == Routine::Buffer::Kind::parameter) return parameters[buffer.parameter];
    if (buffer.kind == Routine::Buffer::Kind::local)
      return advance(parameters.back(), byte, ir_.integer(buffer.offset));
    constants_.push_back(buffer.memory);
    return entry_of("%scalars", std::ssize(constants_) - 1);
  }

  Val address_of(const Frame& frame, const plugin::Address& address) {
    const Val& base = frame.bases[address.buffer];
    Val offset = ir_.integer(address.offset);
    if (address.stride != 0) offset = offset + frame.row * ir_.integer(address.stride);
    return advance(is_on_stack(frame.routine.buffers[address.buffer]) ? base : load(base, pointer),
                   byte, offset);
  }

  void write_routine(const Routine& routine, const std::vector<Val>& parameters) {
    Frame frame{routine};
    for (const Routine::Buffer& buffer : routine.buffers) {
      frame.bases.push_back(base_of(buffer, parameters));
      if (is_on_stack(buffer)) continue;
      const Val variable = ir_.variable(pointer);
      store(variable, std::exchange(frame.bases.back(), variable));
    }
    write_block(frame, routine.before);
    const Val length =
        routine.count ? load(address_of(frame, *routine.count), i64) : ir_.integer(routine.length);
    const Val counter = ir_.variable(i64);
    store(counter, ir_.integer(0));
    const auto trips = [&] {
      ir_.repeat([&] {
        write_trip(frame, counter, length);
        return compare("slt", load(counter, i64), length);
      });
    };
    ir_.when(compare("sgt", length, ir_.integer(0)), trips, [] {});
    write_block(frame, routine.after);
  }

  /// Runs one row, and advances `counter`: to `length`, if the condition ends the loop.
  void write_trip(Frame& frame, const Val& counter, const Val& length) {
    const Routine& routine = frame.routine;
    const Val trip = load(counter, i64), next = trip + ir_.integer(1);
    frame.row = routine.reverse ? length - next : trip;
    const auto step = [&] {
      write_block(frame, routine.body);
      for (const std::vector<int>& ring : routine.rotations) rotate(frame, ring);
      if (routine.length > 1) poll();
      store(counter, next);
    };
    if (!routine.condition) return step();
    const Val flag = load(address_of(frame, *routine.condition), byte);
    ir_.when(compare("ne", flag, flag.constant(0)), step, [&] {
      write_block(frame, routine.otherwise);
      store(counter, length);
    });
  }

  void write_block(const Frame& frame, const plugin::Block& block) {
    for (const plugin::Statement& statement : block) {
      std::vector<Val> buffers;
      for (const plugin::Address& address : statement.buffers)
        buffers.push_back(address_of(frame, address));
      if (const auto* kernel = std::get_if<plugin::Kernel>(&statement.work)) {
        write_kernel(*choose_plan(*kernel).plan, buffers);
      } else if (const auto* nested = std::get_if<Nested>(&statement.work)) {
        write_routine(**nested, buffers);
      } else if (const auto* call = std::get_if<PreparedCall>(&statement.work)) {
        write_call(*call, buffers);
      } else {
        const auto [dtype, count] = std::get<plugin::Copy>(statement.work);
        copy(buffers[0], buffers[1], count * static_cast<int64_t>(itemsize(dtype)));
      }
    }
  }

  void write_call(const PreparedCall& call, const std::vector<Val>& buffers) {
    const Val list = ir_.variable(pointer, std::ssize(buffers));
    for (int64_t i = 0; i < std::ssize(buffers); ++i)
      store(advance(list, pointer, ir_.integer(i)), buffers[i]);
    call_host(offsetof(Host, launch),
              fmt::format(", i64 {}, {}, i64 {}", calls_.size(), list.typed(), buffers.size()));
    calls_.push_back(call);
  }

  /// Calls the member of Host at this offset, and leaves the function if it gives 1.
  void call_host(int64_t offset, const std::string& further_arguments = {}) {
    const Val stops =
        ir_.emit(i32, fmt::format("call i32 {}(ptr %host{})", entry_of("%host", offset / 8).text,
                                  further_arguments));
    ir_.when(compare("ne", stops, stops.constant(0)), [&] { ir_.leave(interrupted); });
  }

  /// Sums are 64 bits wide, and are made in their own buffer only if that is float64.
  void write_kernel(const Plan& plan, const std::vector<Val>& buffers) {
    std::vector<const plugin::Sink*> sinks;
    std::vector<Val> sums;
    for (const plugin::Sink& sink : plan.kernel.sinks) {
      if (sink.kind == plugin::SinkKind::store) continue;
      const int64_t count = plan.geometry.count(sink.access);
      sinks.push_back(&sink);
      sums.push_back(plan.kernel.dtype(sink.access) == float64
                         ? buffers[plan.kernel.access(sink.access).buffer]
                         : ir_.variable(f64, count));
      ir_.call(nothing, "memset.p0.i64",
               {sums.back(), ir_.integer(0, byte), ir_.integer(8 * count), ir_.integer(0, i1)});
    }
    inline_kernel(plan, ir_, operations_, buffers, sums);
    for (std::size_t i = 0; i < sinks.size(); ++i) {
      const int access = sinks[i]->access;
      if (plan.kernel.dtype(access) != float64)
        store_sums(sums[i], plan.geometry.count(access), buffers[plan.kernel.access(access).buffer],
                   plan.kernel.dtype(access), sinks[i]->part);
    }
  }

  void store_sums(const Val& sums, int64_t count, const Val& buffer, DType dtype, int part) {
    const Type element = stored_type(dtype);
    const auto store_one = [&](const Val& i) {
      const Val place = i * ir_.integer(is_complex(dtype) ? 2 : 1) + ir_.integer(part);
      const Val sum = load(advance(sums, f64, i), is_integer(dtype) ? i64 : f64);
      store(advance(buffer, element, place),
            element.is_floating() ? cast("fptrunc", sum, element) : stored(sum, dtype));
    };
    if (count == 1) return store_one(ir_.integer(0));
    const Val counter = ir_.variable(i64);
    store(counter, ir_.integer(0));
    ir_.repeat([&] {
      const Val i = load(counter, i64), next = i + ir_.integer(1);
      store_one(i);
      store(counter, next);
      return compare("ne", next, ir_.integer(count));
    });
  }

  void copy(const Val& from, const Val& to, int64_t bytes) {
    ir_.call(nothing, "memcpy.p0.p0.i64", {to, from, ir_.integer(bytes), ir_.integer(0, i1)});
  }

  /// Locals on the stack move their contents, and others the pointers in their bases.
  void rotate(const Frame& frame, const std::vector<int>& ring) {
    const Routine::Buffer& first = frame.routine.buffers[ring[0]];
    const auto move = [&](const Val& from, const Val& to) {
      is_on_stack(first) ? copy(from, to, first.bytes) : store(to, load(from, pointer));
    };
    const Val last = is_on_stack(first) ? ir_.variable(byte, first.bytes) : ir_.variable(pointer);
    move(frame.bases[ring.back()], last);
    for (std::size_t i = ring.size() - 1; i > 0; --i)
      move(frame.bases[ring[i - 1]], frame.bases[ring[i]]);
    move(last, frame.bases[ring[0]]);
  }

  void poll() {
    const Val left = load(countdown_, i64) - ir_.integer(1);
    store(countdown_, left);
    ir_.when(compare("eq", left, ir_.integer(0)), [&] {
      store(countdown_, ir_.integer(trips_between_polls));
      call_host(offsetof(Host, is_interrupted));
    });
  }

  Target target_;
  IrBuilder ir_;
  Operations operations_;
  Val countdown_;  ///< The trips, of any of the loops, until the next poll.
  std::vector<std::shared_ptr<const std::byte>> constants_;
  std::vector<PreparedCall> calls_;
};

}  // namespace

std::optional<std::string_view> refusal_of(const Routine& routine) {
  Size size;
  return refusal_of(routine, size);
}

RoutineSource generate_llvm_ir(const Routine& routine) { return RoutineGenerator().write(routine); }

}  // namespace bk::cpu::native
