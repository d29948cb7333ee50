#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bk/dtype.hpp"
#include "bk/export.hpp"

/// A Kernel is a small scalar program over an iteration space. docs/backends.md explains it. Built
/// backends hold the numbers of these enumerators, so a new one goes last.
namespace bk::plugin {

/// Bit `a` stands for axis `a`.
using AxisMask = std::uint32_t;
/// The most that a Kernel has: the bits of an AxisMask.
inline constexpr int max_axes = 32;
/// The mask of one axis.
constexpr AxisMask axis_bit(int axis) { return AxisMask{1} << axis; }
/// The mask of the axes from 0 to before `count`.
constexpr AxisMask first_axes(int count) {
  return static_cast<AxisMask>((std::uint64_t{1} << count) - 1);
}
/// Whether `axis` is in `mask`.
constexpr bool has_axis(AxisMask mask, int axis) { return (mask & axis_bit(axis)) != 0; }

/// A position in `Kernel::values`.
using ValueId = std::int32_t;
/// Stands for an operand that is absent.
inline constexpr ValueId no_value = -1;

/// The bytes of one value of a compute type, from the lowest address.
using Word = std::uint64_t;

/// The type in which elements of a dtype, or their complex parts, are computed: bool, int64,
/// uint64, float32 or float64.
constexpr DType compute_type(DType dtype) {
  if (is_integer(dtype)) return dtype == uint64 ? uint64 : int64;
  return dtype == float16 || dtype == bfloat16 ? float32 : real_dtype(dtype);
}

/// The compute types on which an operation is defined.
enum OperandTypes : std::uint8_t {
  on_bool = 1,
  on_integers = 2,
  on_floats = 4,
  on_bits = on_bool | on_integers,
  on_numbers = on_integers | on_floats,
  on_all = on_bool | on_numbers,
};

// clang-format off
/// Every operation whose result follows from operands of one type: X(name, operands, types, cost).
/// bk/plugin/scalar.hpp defines each. The cost is a rough count of additions, and may be revised.
#define BK_SCALAR_OPS(X)              \
  X(negate,      1, on_numbers,  1)   \
  X(abs,         1, on_numbers,  1)   \
  X(invert,      1, on_bits,     1)   \
  X(floor,       1, on_floats,   1)   \
  X(ceil,        1, on_floats,   1)   \
  X(trunc,       1, on_floats,   1)   \
  X(round,       1, on_floats,   1)   \
  X(sqrt,        1, on_floats,   8)   \
  X(exp,         1, on_floats,   12)  \
  X(expm1,       1, on_floats,   12)  \
  X(log,         1, on_floats,   12)  \
  X(log1p,       1, on_floats,   12)  \
  X(log2,        1, on_floats,   12)  \
  X(log10,       1, on_floats,   12)  \
  X(sin,         1, on_floats,   12)  \
  X(cos,         1, on_floats,   12)  \
  X(tan,         1, on_floats,   20)  \
  X(asin,        1, on_floats,   20)  \
  X(acos,        1, on_floats,   20)  \
  X(atan,        1, on_floats,   20)  \
  X(sinh,        1, on_floats,   20)  \
  X(cosh,        1, on_floats,   20)  \
  X(tanh,        1, on_floats,   20)  \
  X(asinh,       1, on_floats,   30)  \
  X(acosh,       1, on_floats,   30)  \
  X(atanh,       1, on_floats,   30)  \
  X(erf,         1, on_floats,   20)  \
  X(erfc,        1, on_floats,   30)  \
  X(lgamma,      1, on_floats,   200) \
  X(add,         2, on_numbers,  1)   \
  X(subtract,    2, on_numbers,  1)   \
  X(multiply,    2, on_numbers,  1)   \
  X(divide,      2, on_numbers,  6)   \
  X(fmod,        2, on_numbers,  60)  \
  X(pow,         2, on_numbers,  40)  \
  X(minimum,     2, on_all,      1)   \
  X(maximum,     2, on_all,      1)   \
  X(atan2,       2, on_floats,   30)  \
  X(hypot,       2, on_floats,   12)  \
  X(copysign,    2, on_floats,   1)   \
  X(bit_and,     2, on_bits,     1)   \
  X(bit_or,      2, on_bits,     1)   \
  X(bit_xor,     2, on_bits,     1)   \
  X(shift_left,  2, on_integers, 1)   \
  X(shift_right, 2, on_integers, 1)   \
  X(random_bits, 2, on_integers, 40)  \
  X(equal,       2, on_all,      1)   \
  X(not_equal,   2, on_all,      1)   \
  X(less,        2, on_all,      1)   \
  X(less_equal,  2, on_all,      1)
// clang-format on

/// What a Value computes. The rows of BK_SCALAR_OPS follow those that are described here.
enum class Op : std::uint8_t {
  constant,  ///< `bits`.
  argument,  ///< The launch's scalar number `argument`.
  index,     ///< The address that `access` gives, as an int64.
  load,      ///< The element that `access` addresses. An operand, if any, is the access's index.
  convert,   ///< The operand in `type`. Floats saturate to integers, and NaN gives 0.
  /// The operand wrapped or rounded to what the dtype `storage` can hold. If that is its own type,
  /// this only forbids fusing the operand into a multiply-add.
  narrow,
  select,  ///< The second operand where the first is true, else the third.
  /// The first operand, plus the second if it is negative. Outside [0, second) it gives 0, and the
  /// device reports an IndexError.
  check_index,
  reduce,  ///< An inner reduction of the operand over the axes `reduced`.
#define BK_ENUMERATE(name, operands, types, cost) name,
  BK_SCALAR_OPS(BK_ENUMERATE)
#undef BK_ENUMERATE
};

/// An Op's `name`, its number of `operands`, their `types`, and its `cost`, as in BK_SCALAR_OPS.
struct OpInfo {
  std::string_view name;
  int operands;
  OperandTypes types;
  int cost;
};

namespace detail {

inline constexpr std::array op_table{
    OpInfo{"constant", 0, on_all, 0},   OpInfo{"argument", 0, on_all, 0},
    OpInfo{"index", 0, on_integers, 1}, OpInfo{"load", 0, on_all, 0},
    OpInfo{"convert", 1, on_all, 1},    OpInfo{"narrow", 1, on_numbers, 1},
    OpInfo{"select", 3, on_all, 1},     OpInfo{"check_index", 2, on_integers, 2},
    OpInfo{"reduce", 1, on_all, 1},
#define BK_DESCRIBE(name, operands, types, cost) OpInfo{#name, operands, types, cost},
    BK_SCALAR_OPS(BK_DESCRIBE)
#undef BK_DESCRIBE
};

}  // namespace detail

/// It serves every Op, and not only those of BK_SCALAR_OPS.
constexpr const OpInfo& op_info(Op op) { return detail::op_table[static_cast<std::size_t>(op)]; }
/// Whether it is one of BK_SCALAR_OPS.
constexpr bool is_scalar_op(Op op) {
  switch (op) {
#define BK_CASE(name, operands, types, cost) case Op::name:
    BK_SCALAR_OPS(BK_CASE)
#undef BK_CASE
    return true;
    default: return false;
  }
}
/// Whether it gives a bool, whatever its operands' type.
constexpr bool is_comparison(Op op) {
  return op == Op::equal || op == Op::not_equal || op == Op::less || op == Op::less_equal;
}

/// NaN wins `min` and `max`. `argmin` and `argmax` give the int64 position that comes with the
/// extreme value, the least such position on a tie. Bool is reduced by `min` and `max` alone.
enum class Reducer : std::uint8_t { sum, product, min, max, argmin, argmax };
/// Whether it takes a position beside each value.
constexpr bool takes_position(Reducer reducer) {
  return reducer == Reducer::argmin || reducer == Reducer::argmax;
}

/// A way of addressing a buffer. Its numbers are in `Geometry`.
struct Access {
  int buffer = -1;    ///< -1 for an `index`, which reads nothing.
  AxisMask axes = 0;  ///< Along all other axes the stride is 0.
};

/// One step of a Kernel's program: an `op` on earlier values.
struct Value {
  Op op = Op::constant;
  DType type = float32;  ///< A compute type.
  /// Earlier values. A `reduce` by `argmin` or `argmax` has the position as its second.
  std::array<ValueId, 3> operands{no_value, no_value, no_value};
  AxisMask axes = 0;  ///< The axes along which it varies.

  Word bits = 0;      ///< For a `constant`.
  int argument = -1;  ///< For an `argument`.
  int access = -1;    ///< For an `index` or a `load`.
  int part = 0;       ///< For a load from a complex buffer: 0 is the real part, 1 the imaginary.
  DType storage = float32;         ///< For a `narrow`.
  Reducer reducer = Reducer::sum;  ///< For a `reduce`.
  AxisMask reduced = 0;            ///< Inner axes, among them all that the operands vary along.

  friend bool operator==(const Value&, const Value&) = default;
};

/// What a Sink does with its value.
enum class SinkKind : std::uint8_t {
  /// Writes the value. With an index, of points that differ along one axis the later wins.
  store,
  /// Each element of the buffer becomes the reduction of the values addressed to it.
  reduce,
  /// The same with an index, by `sum`. An element that nothing addresses becomes 0.
  scatter_add,
};

/// Consumes `value` at every point of `domain`, and narrows the outcome to its buffer's dtype.
struct Sink {
  SinkKind kind = SinkKind::store;  ///< Whether it stores or accumulates.
  Reducer reducer = Reducer::sum;   ///< For a `reduce`.
  int access = -1;                  ///< Where it writes: a position in `Kernel::accesses`.
  int part = 0;                     ///< As in `Value`.
  AxisMask domain = 0;              ///< All the outer axes, and any inner ones.
  ValueId value = no_value;
  ValueId index = no_value;     ///< The access's index.
  ValueId position = no_value;  ///< For `argmin` and `argmax`.
};

/// The sizes of one launch: every extent, each at least 1, and then a record for each access. The
/// address of a point, in elements, is offset + step * index + the sum of stride * coordinate.
class Geometry {
 public:
  static constexpr int record_header = 3;  ///< The numbers before a record's strides.

  /// It refers to `sizes`, as in `Arguments`, for a Kernel of that rank.
  Geometry(int rank, std::span<const std::int64_t> sizes) : rank_(rank), sizes_(sizes.data()) {}

  /// The number of points along an axis.
  std::int64_t extent(int axis) const { return sizes_[axis]; }
  /// The address of the first point, at the index 0.
  std::int64_t offset(int access) const { return record(access)[0]; }
  /// How far the address moves for each unit of the access's index.
  std::int64_t step(int access) const { return record(access)[1]; }
  /// For the access of a `reduce` or `scatter_add` sink, the number of elements in its buffer.
  /// Such an access has the offset 0, and no negative step or stride.
  std::int64_t count(int access) const { return record(access)[2]; }
  /// How far the address moves for each step along an axis.
  std::int64_t stride(int access, int axis) const { return record(access)[record_header + axis]; }

  /// The number of points that these axes span.
  std::int64_t points(AxisMask axes) const {
    std::int64_t product = 1;
    for (int axis = 0; axis < rank_; ++axis) product *= has_axis(axes, axis) ? extent(axis) : 1;
    return product;
  }

 private:
  const std::int64_t* record(int access) const {
    return sizes_ + rank_ + static_cast<std::ptrdiff_t>(access) * (record_header + rank_);
  }

  int rank_;
  const std::int64_t* sizes_;
};

/// Points of the outer axes are independent, so they may run in any order or at once. Inner axes
/// are loops within one such point. A stored buffer may share memory with a loaded one only where
/// each point stores the element that it loads.
struct Kernel {
  int rank = 0;  ///< The number of axes, outer and inner.
  AxisMask outer = 0;
  std::vector<DType> buffers;    ///< The dtype of each buffer of a launch.
  int scalar_count = 0;          ///< The scalars of a launch.
  std::vector<Access> accesses;  ///< Loads, indices and sinks refer to these by position.
  std::vector<Value> values;     ///< Each comes after its operands.
  std::vector<Sink> sinks;       ///< All that it writes.
  /// If not empty, the sizes of every launch, on which a backend may specialise.
  std::vector<std::int64_t> fixed_sizes;

  /// `values[id]`.
  const Value& value(ValueId id) const { return values[static_cast<std::size_t>(id)]; }
  /// `accesses[id]`.
  const Access& access(int id) const { return accesses[static_cast<std::size_t>(id)]; }
  /// The dtype of the buffer that an access addresses.
  DType dtype(int id) const { return buffers[static_cast<std::size_t>(access(id).buffer)]; }
};

/// A listing with a line for each value and sink.
BK_API std::string to_string(const Kernel& kernel);

}  // namespace bk::plugin
