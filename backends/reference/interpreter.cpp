#include "interpreter.hpp"

#include "accumulator.hpp"

namespace bk::reference {
namespace {

using namespace plugin;

class Interpreter {
 public:
  Interpreter(const Kernel& kernel, const Arguments& arguments)
      : kernel_(kernel),
        arguments_(arguments),
        geometry_(kernel.rank, arguments.sizes),
        values_(kernel.values.size()) {}

  void run() {
    for (const Sink& sink : kernel_.sinks) {
      const std::int64_t count = sink.kind == SinkKind::store ? 0 : geometry_.count(sink.access);
      totals_.emplace_back(count, Accumulator(sink.reducer, kernel_.value(sink.value).type));
    }
    const auto all_values = static_cast<ValueId>(values_.size());
    for_each_point(kernel_.outer, [&] {
      compute(0, all_values);
      for (std::size_t i = 0; i < kernel_.sinks.size(); ++i) {
        const AxisMask inner = kernel_.sinks[i].domain & ~kernel_.outer;
        for_each_point(inner, [&] {
          if (inner != 0) compute(inner, all_values);
          consume(kernel_.sinks[i], totals_[i]);
        });
      }
    });
    for (std::size_t i = 0; i < kernel_.sinks.size(); ++i) {
      std::int64_t address = 0;
      for (const Accumulator& total : totals_[i])
        store(kernel_.sinks[i], address++, total.result());
    }
  }

 private:
  /// Calls `body` with `point_` at each combination of these axes, in row-major order.
  template <class Body>
  void for_each_point(AxisMask axes, Body body) {
    for (int axis = 0; axis >= 0;) {
      body();
      for (axis = kernel_.rank - 1; axis >= 0; --axis) {
        if (!has_axis(axes, axis)) continue;
        if (++point_[axis] < geometry_.extent(axis)) break;
        point_[axis] = 0;
      }
    }
  }

  /// Computes the values before `end` that belong in a loop over the axes `inner`, or, if there are
  /// none, the values that belong in no inner loop.
  void compute(AxisMask inner, ValueId end) {
    for (ValueId id = 0; id < end; ++id) {
      const AxisMask needed = kernel_.value(id).axes & ~kernel_.outer;
      if ((needed & ~inner) == 0 && (needed == 0) == (inner == 0)) values_[id] = value_of(id);
    }
  }

  Word value_of(ValueId id) {
    const Value& value = kernel_.value(id);
    const auto [a, b, c] = value.operands;
    switch (value.op) {
      case Op::constant: return value.bits;
      case Op::argument: return arguments_.scalars[value.argument];
      case Op::index: return to_word(address(value.access, no_value));
      case Op::load:
        return load_element(kernel_.dtype(value.access), buffer(value.access),
                            address(value.access, a), value.part);
      case Op::select: return from_word<bool>(values_[a]) ? values_[b] : values_[c];
      case Op::check_index:
        if (integer(a) < -integer(b) || integer(a) >= integer(b))
          throw_index_error(integer(a), integer(b));
        return to_word(integer(a) < 0 ? integer(a) + integer(b) : integer(a));
      case Op::reduce: return reduce(id);
      default:
        return evaluate(value, kernel_.value(a).type, values_[a], b == no_value ? 0 : values_[b]);
    }
  }

  Word reduce(ValueId id) {
    const Value& value = kernel_.value(id);
    Accumulator total(value.reducer, kernel_.value(value.operands[0]).type);
    for_each_point(value.reduced, [&] {
      compute(value.reduced, id);
      total.add(values_[value.operands[0]], integer(value.operands[1]));
    });
    return total.result();
  }

  void consume(const Sink& sink, std::vector<Accumulator>& totals) {
    const std::int64_t at = address(sink.access, sink.index);
    if (sink.kind == SinkKind::store) {
      store(sink, at, values_[sink.value]);
    } else {
      totals[at].add(values_[sink.value], integer(sink.position));
    }
  }

  void store(const Sink& sink, std::int64_t at, Word value) const {
    store_element(kernel_.dtype(sink.access), buffer(sink.access), at, sink.part, value);
  }

  std::int64_t address(int access, ValueId index) const {
    std::int64_t at = geometry_.offset(access) + geometry_.step(access) * integer(index);
    for (int axis = 0; axis < kernel_.rank; ++axis)
      at += geometry_.stride(access, axis) * point_[axis];
    return at;
  }

  void* buffer(int access) const { return arguments_.buffers[kernel_.access(access).buffer]; }
  std::int64_t integer(ValueId id) const {
    return id == no_value ? 0 : from_word<std::int64_t>(values_[id]);
  }

  const Kernel& kernel_;
  const Arguments& arguments_;
  Geometry geometry_;
  std::array<std::int64_t, max_axes> point_{};
  std::vector<Word> values_;
  std::vector<std::vector<Accumulator>> totals_;  ///< For each sink, one for each of its results.
};

}  // namespace

void interpret(const Kernel& kernel, const Arguments& arguments) {
  Interpreter(kernel, arguments).run();
}

}  // namespace bk::reference
