#include "sweep_kernel.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <random>

#include "bk/plugin/storage.hpp"

namespace bk::test::sweep {
namespace {

using plugin::compute_type;
using plugin::no_value;
using plugin::Op;
using plugin::Reducer;
using plugin::SinkKind;
using plugin::ValueId;
using plugin::Word;
using Kind = Destination::Kind;

constexpr plugin::AxisMask row_bit = 1, lane_bit = 2;
/// The size of the tables that indices point into.
constexpr int64_t table_size = 7;
/// The elements after a result, which a store of too many lanes would change.
constexpr int64_t margin = 40;

Word ordinary_value(DType type, Op reader, std::mt19937_64& random) {
  if (type == bool_) return random() % 2;
  // Sorted indices make runs, which a scatter adds up in registers.
  if (reader == Op::check_index) return random() % 8 == 0 ? random() % 14 - table_size : 2;
  if (!is_floating(type)) return random() % 12 + (type == int64 ? Word(-4) : 1);
  const double value = std::uniform_real_distribution(0.2, 0.9)(random) + (reader == Op::acosh);
  return type == float32 ? plugin::to_word(static_cast<float>(value)) : plugin::to_word(value);
}

Word special_value(DType type, Op reader, std::mt19937_64& random) {
  if (type == bool_ || reader == Op::check_index) return ordinary_value(type, reader, random);
  return plugin::visit_computed(type, [&]<class T>(T) {
    using Limits = std::numeric_limits<T>;
    const std::array<T, 8> sizes{0,
                                 1,
                                 Limits::max(),
                                 Limits::lowest(),
                                 Limits::denorm_min(),
                                 Limits::infinity(),
                                 Limits::quiet_NaN(),
                                 static_cast<T>(64)};
    const Word word = plugin::to_word(sizes[random() % sizes.size()]);
    if (random() % 2 == 0) return word;
    return is_floating(type) ? word ^ Word { 1 } << (8 * sizeof(T) - 1) : 0 - word;
  });
}

}  // namespace

std::string Operation::name() const {
  return std::string(op_info(op).name) + " from " + std::string(bk::name(operand)) + " to " +
         std::string(bk::name(result));
}

std::vector<Operation> every_operation() {
  constexpr std::array types{bool_, int64, uint64, float32, float64};
  std::vector<Operation> all{{Op::index, int64, int64}};
  for (const DType type : types) {
    const int family = type == bool_       ? plugin::on_bool
                       : is_floating(type) ? plugin::on_floats
                                           : plugin::on_integers;
#define BK_ADD(name, operands, defined_on, cost) \
  if ((plugin::defined_on & family) != 0)        \
    all.push_back({Op::name, type, is_comparison(Op::name) ? bool_ : type});
    BK_SCALAR_OPS(BK_ADD)
#undef BK_ADD
    for (const Op op : {Op::select, Op::check_index, Op::load}) all.push_back({op, type, type});
    for (const DType other : types) {
      if (other != type) all.push_back({Op::convert, type, other});
    }
  }
  for (const DType dtype : {int8, int16, int32, uint8, uint16, uint32}) {
    all.push_back({Op::load, dtype, dtype});
    all.push_back({Op::narrow, int64, dtype});
    // These are computed in fewer than 64 bits.
    for (const Op op : {Op::multiply, Op::select}) all.push_back({op, dtype, dtype});
    all.push_back({Op::less, dtype, bool_});
  }
  all.push_back({Op::check_index, complex64, float32});
  all.push_back({Op::load, complex64, float32});
  all.push_back({Op::load, complex128, float64});
  return all;
}

std::vector<Destination> every_destination() {
  return {{"store", Kind::store, 1, 1},
          {"strided_store", Kind::store, 1, 2},
          {"complex_store", Kind::complex_store, 1, 1},
          {"sum", Kind::sum},
          // Sums of these lengths move their terms to more exact accumulators.
          {"long_sum", Kind::sum, 40},
          {"very_long_sum", Kind::sum, 520},
          {"column_sums", Kind::sum, 5, 1},
          {"max", Kind::sum, 5, 0, Reducer::max},
          {"column_minima", Kind::sum, 5, 1, Reducer::min},
          {"product", Kind::sum, 1, 0, Reducer::product},
          {"argmax", Kind::sum, 5, 0, Reducer::argmax},
          {"scatter", Kind::scatter},
          {"inner_sum", Kind::inner_reduction},
          {"inner_product", Kind::inner_reduction, 1, 0, Reducer::product},
          {"inner_min", Kind::inner_reduction, 1, 0, Reducer::min},
          {"inner_max", Kind::inner_reduction, 1, 0, Reducer::max},
          {"inner_argmin", Kind::inner_reduction, 1, 0, Reducer::argmin},
          {"inner_argmax", Kind::inner_reduction, 5, 1, Reducer::argmax},
          {"inner_column_sums", Kind::inner_reduction, 5, 1}};
}

SweepKernel::SweepKernel(const std::vector<Operation>& operations, const Destination& destination,
                         int64_t extent, int64_t stride)
    : destination_(destination), extent_(extent), stride_(stride) {
  kernel_.rank = 2;
  kernel_.outer = destination.kind != Kind::inner_reduction ? row_bit | lane_bit
                  : destination.stride == 0                 ? row_bit
                                                            : lane_bit;
  kernel_.fixed_sizes = {destination.rows, extent};
  for (const Operation& operation : operations) consume(compute(operation), operation.result);
}

int SweepKernel::add_buffer(DType dtype, int64_t count, Op reader) {
  kernel_.buffers.push_back(dtype);
  counts_.push_back(count);
  readers_.push_back(reader);
  return static_cast<int>(counts_.size()) - 1;
}

int SweepKernel::add_access(int buffer, int64_t offset, int64_t row_stride, int64_t lane_stride,
                            int64_t step, int64_t count) {
  kernel_.accesses.push_back(
      {buffer, (row_stride != 0 ? row_bit : 0) | (lane_stride != 0 ? lane_bit : 0)});
  kernel_.fixed_sizes.insert(kernel_.fixed_sizes.end(),
                             {offset, step, count, row_stride, lane_stride});
  return static_cast<int>(kernel_.accesses.size()) - 1;
}

ValueId SweepKernel::add(plugin::Value value) {
  if (value.access >= 0) value.axes = kernel_.access(value.access).axes;
  for (const ValueId operand : value.operands)
    value.axes |= operand == no_value ? 0 : kernel_.value(operand).axes;
  value.axes &= ~value.reduced;
  kernel_.values.push_back(value);
  return static_cast<ValueId>(kernel_.values.size()) - 1;
}

// Each row starts one element after the last.
ValueId SweepKernel::load(DType dtype, Op reader) {
  const int64_t span = std::abs(stride_) * (extent_ - 1);
  const int buffer = add_buffer(dtype, span + destination_.rows + margin, reader);
  return add({.op = Op::load,
              .type = compute_type(dtype),
              .access = add_access(buffer, stride_ < 0 ? span : 0, destination_.rows > 1, stride_),
              .part = is_complex(dtype)});
}

ValueId SweepKernel::checked_index() {
  const ValueId index = load(int64, Op::check_index);
  const ValueId size = add({.op = Op::constant, .type = int64, .bits = table_size});
  return add({.op = Op::check_index, .type = int64, .operands = {index, size, no_value}});
}

ValueId SweepKernel::compute(const Operation& operation) {
  const auto [op, from, result] = operation;
  plugin::Value value{.op = op, .type = compute_type(result)};
  switch (op) {
    case Op::load: return load(from, op);
    case Op::index: value.access = add_access(-1, 3, destination_.rows > 1, stride_); break;
    case Op::check_index:  // It stands for a gather.
      value.op = Op::load;
      value.operands[0] = checked_index();
      value.access = add_access(add_buffer(from, table_size, Op::load), 0, 0, 0, 1);
      value.part = is_complex(from);
      break;
    case Op::narrow: value.storage = result; [[fallthrough]];
    default:
      for (int i = 0; i < op_info(op).operands; ++i)
        value.operands[i] = load(op == Op::select && i == 0 ? bool_ : from, op);
  }
  return add(value);
}

void SweepKernel::consume(ValueId value, DType dtype) {
  const auto [name, kind, rows, stride, reducer] = destination_;
  const bool orders = reducer == Reducer::min || reducer == Reducer::max;
  const bool takes_any_type =
      kind == Kind::store || (kind != Kind::complex_store && (orders || dtype != bool_));
  if (!takes_any_type && !is_floating(dtype)) {
    dtype = dtype == bool_ ? float32 : float64;
    value = add({.op = Op::convert, .type = dtype, .operands = {value, no_value, no_value}});
  }
  ValueId position = no_value;
  if (takes_position(reducer)) {
    position = add({.op = Op::index,
                    .type = dtype = int64,
                    .access = add_access(-1, 0, kind == Kind::sum ? extent_ : stride, 1 - stride)});
  }
  if (kind == Kind::inner_reduction) {
    value = add({.op = Op::reduce,
                 .type = compute_type(dtype),
                 .operands = {value, position, no_value},
                 .reducer = reducer,
                 .reduced = (row_bit | lane_bit) & ~kernel_.outer});
  }
  if (kind == Kind::complex_store) dtype = dtype == float32 ? complex64 : complex128;

  plugin::Sink sink{.domain = kernel_.outer, .value = value};
  if (kind == Kind::sum)
    sink = {SinkKind::reduce, reducer, -1, 0, kernel_.outer, value, no_value, position};
  if (kind == Kind::scatter) {
    sink.kind = SinkKind::scatter_add;
    sink.index = checked_index();
  }
  const int64_t count = kind == Kind::scatter ? table_size : stride * (extent_ - 1) + 1;
  outputs_.push_back(add_buffer(dtype, count + margin, Op::load));
  sink.access = add_access(outputs_.back(), 0, 0, stride, kind == Kind::scatter, count);
  kernel_.sinks.push_back(sink);
  if (kind != Kind::complex_store) return;
  sink.part = 1;
  sink.value = load(real_dtype(dtype), Op::load);
  kernel_.sinks.push_back(sink);
}

std::vector<std::vector<double>> SweepKernel::run(const plugin::Work& work, Values values) const {
  std::mt19937_64 random(extent_);
  std::vector<Buffer> buffers;
  std::vector<void*> addresses;
  const auto parts_of = [&](std::size_t i) { return is_complex(kernel_.buffers[i]) ? 2 : 1; };
  for (std::size_t i = 0; i < counts_.size(); ++i) {
    const DType dtype = real_dtype(kernel_.buffers[i]);
    addresses.push_back(buffers.emplace_back(counts_[i] * parts_of(i)).data());
    for (int64_t at = 0; at < std::ssize(buffers[i]); ++at) {
      const auto draw = values == Values::ordinary ? ordinary_value : special_value;
      plugin::store_element(dtype, addresses[i], at, 0,
                            draw(compute_type(dtype), readers_[i], random));
    }
  }
  work.launch({addresses, {}, kernel_.fixed_sizes});

  std::vector<std::vector<double>> results;
  for (const int i : outputs_) {
    const DType dtype = real_dtype(kernel_.buffers[i]);
    std::vector<double>& elements = results.emplace_back();
    for (int64_t at = 0; at < std::ssize(buffers[i]); ++at) {
      const Word word = plugin::load_element(dtype, addresses[i], at, 0);
      if (dtype == float32) elements.push_back(plugin::from_word<float>(word));
      if (dtype == float64) elements.push_back(plugin::from_word<double>(word));
      // Integers come in halves, which doubles hold exactly.
      if (!is_floating(dtype))
        elements.insert(elements.end(),
                        {static_cast<double>(word >> 32), static_cast<double>(word & UINT32_MAX)});
    }
  }
  return results;
}

}  // namespace bk::test::sweep
