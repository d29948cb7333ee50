// A complete backend. It runs a Kernel as NumPy would: each value becomes a whole array over the
// axes that it varies along. It declines all other work, which the library then does for it.
//
//   cmake -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
//   BK_PLUGIN_PATH=$PWD/build bk conform --backend array

#include <bk/plugin/device.hpp>
#include <bk/plugin/scalar.hpp>
#include <bk/plugin/storage.hpp>
#include <new>
#include <vector>

namespace {

using namespace bk;
using namespace bk::plugin;
using std::int64_t;

using Point = std::array<int64_t, max_axes>;

/// The results of a reduction, as its terms arrive.
class Totals {
 public:
  Totals(Reducer reducer, DType type, int64_t count)
      : reducer_(reducer), type_(type), states_(count) {}

  void add(int64_t at, Word term, int64_t position) {
    State& state = states_[at];
    if (is_float_sum()) {
      // The extra bits keep long sums as accurate as the contract asks.
      state.sum += from_word<double>(evaluate({.op = Op::convert, .type = float64}, type_, term));
    } else if (!state.started || (takes_position(reducer_) && wins(term, position, state))) {
      state = {true, term, position};
    } else if (!takes_position(reducer_)) {
      state.value = combine(state.value, term);
    }
  }

  Word result(int64_t at) const {
    const State& state = states_[at];
    if (takes_position(reducer_)) return to_word(state.position);
    if (!is_float_sum()) return state.value;
    return evaluate({.op = Op::convert, .type = type_}, float64,
                    to_word(static_cast<double>(state.sum)));
  }

 private:
  struct State {
    bool started = false;
    Word value = 0;
    int64_t position = 0;
    long double sum = 0;
  };

  bool is_float_sum() const { return reducer_ == Reducer::sum && is_floating(type_); }

  Word combine(Word a, Word b) const {
    constexpr std::array ops{Op::add,     Op::multiply, Op::minimum,
                             Op::maximum, Op::minimum,  Op::maximum};
    return evaluate({.op = ops[static_cast<int>(reducer_)]}, type_, a, b);
  }

  bool wins(Word term, int64_t position, const State& state) const {
    const auto equal = [&](Word a, Word b) {
      return evaluate({.op = Op::equal}, type_, a, b) != 0;
    };
    const Word best = combine(state.value, term);
    // `best` is NaN if either is, and NaN alone differs from itself.
    const auto is_best = [&](Word value) { return equal(value, best) || !equal(value, value); };
    return is_best(term) && (!is_best(state.value) || position < state.position);
  }

  Reducer reducer_;
  DType type_;
  std::vector<State> states_;
};

class KernelRun {
 public:
  KernelRun(const Kernel& kernel, const Arguments& arguments)
      : kernel_(kernel), arguments_(arguments), geometry_(kernel.rank, arguments.sizes) {}

  void run() {
    for (const Value& value : kernel_.values)
      arrays_.push_back(value.op == Op::reduce ? reduce(value) : compute(value));
    for (const Sink& sink : kernel_.sinks) consume(sink);
  }

 private:
  /// The points of some axes are numbered in row-major order.
  Point point_at(int64_t number, AxisMask axes) const {
    Point point;
    for (int axis = kernel_.rank - 1; axis >= 0; --axis) {
      const int64_t extent = has_axis(axes, axis) ? geometry_.extent(axis) : 1;
      point[axis] = number % extent;
      number /= extent;
    }
    return point;
  }

  int64_t number_of(const Point& point, AxisMask axes) const {
    int64_t number = 0;
    for (int axis = 0; axis < kernel_.rank; ++axis) {
      if (has_axis(axes, axis)) number = number * geometry_.extent(axis) + point[axis];
    }
    return number;
  }

  Word read(ValueId id, const Point& point) const {
    return id == no_value ? 0 : arrays_[id][number_of(point, kernel_.value(id).axes)];
  }

  int64_t integer(ValueId id, const Point& point) const {
    return from_word<int64_t>(read(id, point));
  }

  int64_t address(int access, ValueId index, const Point& point) const {
    int64_t sum = geometry_.offset(access) + integer(index, point) * geometry_.step(access);
    for (int axis = 0; axis < kernel_.rank; ++axis)
      sum += point[axis] * geometry_.stride(access, axis);
    return sum;
  }

  Word element(const Value& value, const Point& point) const {
    const auto [first, second, third] = value.operands;
    if (value.op == Op::constant) return value.bits;
    if (value.op == Op::argument) return arguments_.scalars[value.argument];
    if (value.op == Op::index) return to_word(address(value.access, no_value, point));
    if (value.op == Op::select) return read(read(first, point) != 0 ? second : third, point);
    if (value.op == Op::load) {
      const void* buffer = arguments_.buffers[kernel_.access(value.access).buffer];
      return load_element(kernel_.dtype(value.access), buffer, address(value.access, first, point),
                          value.part);
    }
    if (value.op == Op::check_index) {
      const int64_t index = integer(first, point);
      const int64_t size = integer(second, point);
      if (index < -size || index >= size) throw_index_error(index, size);
      return to_word((index + size) % size);
    }
    return evaluate(value, kernel_.value(first).type, read(first, point), read(second, point));
  }

  std::vector<Word> compute(const Value& value) const {
    std::vector<Word> array(geometry_.points(value.axes));
    for (int64_t i = 0; i < std::ssize(array); ++i)
      array[i] = element(value, point_at(i, value.axes));
    return array;
  }

  std::vector<Word> reduce(const Value& value) const {
    std::vector<Word> array(geometry_.points(value.axes));
    Totals totals(value.reducer, kernel_.value(value.operands[0]).type, std::ssize(array));
    const AxisMask axes = value.axes | value.reduced;
    for (int64_t i = 0, count = geometry_.points(axes); i < count; ++i) {
      const Point point = point_at(i, axes);
      totals.add(number_of(point, value.axes), read(value.operands[0], point),
                 integer(value.operands[1], point));
    }
    for (int64_t i = 0; i < std::ssize(array); ++i) array[i] = totals.result(i);
    return array;
  }

  void consume(const Sink& sink) const {
    void* buffer = arguments_.buffers[kernel_.access(sink.access).buffer];
    const DType dtype = kernel_.dtype(sink.access);
    const bool stores = sink.kind == SinkKind::store;
    const int64_t results = stores ? 0 : geometry_.count(sink.access);
    Totals totals(sink.reducer, kernel_.value(sink.value).type, results);
    for (int64_t i = 0, count = geometry_.points(sink.domain); i < count; ++i) {
      const Point point = point_at(i, sink.domain);
      const int64_t at = address(sink.access, sink.index, point);
      if (stores) {
        store_element(dtype, buffer, at, sink.part, read(sink.value, point));
      } else {
        totals.add(at, read(sink.value, point), integer(sink.position, point));
      }
    }
    for (int64_t at = 0; at < results; ++at)
      store_element(dtype, buffer, at, sink.part, totals.result(at));
  }

  const Kernel& kernel_;
  const Arguments& arguments_;
  Geometry geometry_;
  std::vector<std::vector<Word>> arrays_;
};

class ArrayKernel final : public Work {
 public:
  explicit ArrayKernel(Kernel kernel) : kernel_(std::move(kernel)) {}
  void launch(const Arguments& arguments) const override { KernelRun(kernel_, arguments).run(); }

 private:
  Kernel kernel_;
};

class ArrayDevice final : public Device {
 public:
  using Device::Device;

  void* allocate(std::size_t bytes) override { return operator new(bytes, std::nothrow); }
  void deallocate(void* memory, std::size_t /*bytes*/) noexcept override {
    operator delete(memory);
  }
  std::unique_ptr<Work> prepare_kernel(const Kernel& kernel) override {
    return std::make_unique<ArrayKernel>(kernel);
  }
};

std::unique_ptr<Device> open_array_device(const DeviceOptions& options) {
  return std::make_unique<ArrayDevice>(host_info(options));
}

}  // namespace

const Module* bk_backend_module() {
  static const Module module{.device_count = [] { return 1; }, .open = open_array_device};
  return &module;
}
