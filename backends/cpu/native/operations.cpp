#include "operations.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "elementary.hpp"
#include "memory.hpp"
#include "storage_formats.hpp"
#include "tiles/loops.hpp"

namespace bk::cpu::native {
namespace {

using plugin::Op;

Val convert(const Val& x, DType from, DType to) {
  const Type type = computed_type(to).with_lanes(x.type.lanes);
  if (to == bool_) return compare(is_floating(from) ? "une" : "ne", x, x.constant(0));
  if (!is_floating(from))
    return cast(!is_floating(to) ? "zext" : from == int64 ? "sitofp" : "uitofp", x, type);
  if (is_floating(to)) return cast(to == float64 ? "fpext" : "fptrunc", x, type);
  const auto saturated = [&] {
    return x.ir->call(
        type,
        fmt::format("fpto{}i.sat.{}.{}", to == int64 ? 's' : 'u', type.suffix(), x.type.suffix()),
        {x});
  };
  if (to != int64 || x.type.lanes == 1) return saturated();
  // Saturating goes lane by lane, so it is kept for the rare vector that does not fit in 32 bits.
  const Val beyond = compare("uge", intrinsic("fabs", {x}), x.constant(0x1p31));
  const Val result = x.ir->variable(type);
  store(result, cast("sext", cast("fptosi", select(beyond, x.constant(0), x), i32), type));
  x.ir->when(any(beyond), [&] { store(result, saturated()); });
  return load(result, type);
}

/// As in scalar.hpp, which defines division by 0 and by -1. LLVM makes a constant divisor cheap.
Val integer_quotient(Op op, DType type, const Val& a, const Val& b) {
  const Val by_zero = compare("eq", b, b.constant(0));
  const Val special = type == int64 ? by_zero | compare("eq", b, b.constant(-1)) : by_zero;
  const Val divisor = select(special, b.constant(1), b);
  if (op == Op::fmod) return binary(type == int64 ? "srem" : "urem", a, divisor);
  return select(special, a * b, binary(type == int64 ? "sdiv" : "udiv", a, divisor));
}

/// As `plugin::philox`.
Val philox(const Val& key, const Val& counter) {
  const Val low = key.ir->integer(0xffffffff);
  const auto high = [](const Val& x) { return binary("lshr", x, x.constant(32)); };
  Val c0 = counter & low, c1 = high(counter), c2 = key.constant(0), c3 = c2;
  Val k0 = key & low, k1 = high(key);
  for (int round = 0; round < 10; ++round) {
    const Val p0 = (c0 & low) * key.ir->integer(0xD2511F53),
              p1 = (c2 & low) * key.ir->integer(0xCD9E8D57);
    c0 = high(p1) ^ c1 ^ k0;
    c1 = p1 & low;
    c2 = high(p0) ^ c3 ^ k1;
    c3 = p0 & low;
    k0 = (k0 + key.ir->integer(0x9E3779B9)) & low;
    k1 = (k1 + key.ir->integer(0xBB67AE85)) & low;
  }
  return c0 | binary("shl", c1, c1.constant(32));
}

Val shift(Op op, DType type, const Val& a, const Val& count) {
  const Val within = compare("ult", count, count.constant(64));
  if (op == Op::shift_right && type == int64)
    return binary("ashr", a, select(within, count, count.constant(63)));
  return select(within,
                binary(op == Op::shift_left ? "shl" : "lshr", a, count & count.constant(63)),
                a.constant(0));
}

}  // namespace

bool is_called_out(Op op, DType type, const Target& target) {
  if (!is_floating(type)) return op == Op::pow;
  return op_info(op).cost >= 12 && !has_approximation(op, type, target);
}

Val ordered(bool or_equal, DType type, const Val& a, const Val& b) {
  return compare(fmt::format("{}l{}",
                             is_floating(type) ? 'o'
                             : type == int64   ? 's'
                                               : 'u',
                             or_equal ? 'e' : 't'),
                 a, b);
}

Val extreme(bool greatest, DType type, const Val& a, const Val& b) {
  const Val wins = greatest ? ordered(false, type, b, a) : ordered(false, type, a, b);
  const Val better = select(wins, a, b);
  return is_floating(type) ? select(compare("uno", a, a), a, better) : better;
}

Val Operations::host_word(std::size_t offset) {
  return advance(ir_.named(pointer, "%host"), i64, ir_.integer(static_cast<int64_t>(offset / 8)));
}

Val Operations::call_out(Op op, DType type, const Val& a, const Val& b) {
  const Loop vectorised = elementary_loop(op, type, 0);
  loops.push_back(vectorised != nullptr ? vectorised : arithmetic_loop(op, type, 0));
  const Type vector = a.type.with_lanes(std::max(a.type.lanes, b.type.lanes));
  const Val out = ir_.variable(vector), first = ir_.variable(vector), second = ir_.variable(vector);
  store(first, splat(a, vector.lanes));
  if (b.present()) store(second, splat(b, vector.lanes));
  const Val loop = load(advance(load(host_word(offsetof(Host, loops)), pointer), pointer,
                                ir_.integer(std::ssize(loops) - 1)),
                        pointer);
  ir_.emit(fmt::format("call void {}({}, {}, {}, {}, i64 {})",
                       load(host_word(offsetof(Host, run_loop)), pointer).text, loop.typed(),
                       out.typed(), first.typed(), second.typed(), vector.lanes));
  return load(out, vector);
}

Val Operations::check_index(const Val& index, const Val& size, int active) {
  const Val wrapped = select(compare("slt", index, index.constant(0)), index + size, index);
  const Val beyond = compare("uge", wrapped, size);
  const int count = beyond.type.lanes;
  const Val outside = fill_inactive(beyond, {count, std::min(active, count)}, beyond.constant(0));
  ir_.when(any(outside), [&] {
    Val first = lane(index, 0), bound = lane(size, 0);
    if (outside.type.lanes > 1) {
      const Val bits = reinterpret(outside, {Type::Kind::integer, outside.type.lanes});
      const Val at = ir_.call(bits.type, "cttz." + bits.type.suffix(), {bits, ir_.integer(1, i1)});
      const auto pick = [&](const Val& x) {
        return ir_.emit(
            x.type.with_lanes(1),
            fmt::format("extractelement {}, {}", splat(x, outside.type.lanes).typed(), at.typed()));
      };
      first = pick(index);
      bound = pick(size);
    }
    store(host_word(offsetof(Host, bad_index)), cast("sext", first, i64));
    store(host_word(offsetof(Host, bad_size)), cast("sext", bound, i64));
    ir_.leave(index_out_of_range);
  });
  return wrapped;
}

Val Operations::apply(const plugin::Value& value, DType from, const Val& a, const Val& b) {
  if (is_called_out(value.op, from, target_)) return call_out(value.op, from, a, b);
  const bool floating = is_floating(from);
  if (floating && has_approximation(value.op, from, target_)) {
    Approximation near = approximate(value.op, a, b);
    if (!near.outside.present()) return std::move(near.value);
    // The other lanes keep their values, so that no result depends on its neighbours.
    const Val result = ir_.variable(near.value.type);
    store(result, near.value);
    ir_.when(any(near.outside), [&] {
      store(result, select(near.outside, call_out(value.op, from, a, b), near.value));
    });
    return load(result, near.value.type);
  }
  switch (value.op) {
    case Op::convert: return convert(a, from, value.type);
    case Op::narrow:
      return value.storage == value.type
                 ? a
                 : cast("fpext", computed(stored(a, value.storage), value.storage),
                        computed_type(value.type));
    case Op::negate: return negate(a);
    case Op::abs:
      return floating         ? intrinsic("fabs", {a})
             : from == uint64 ? a
                              : extreme(true, from, a, negate(a));
    case Op::invert: return a ^ a.constant(-1);
    case Op::round: return intrinsic("nearbyint", {a});
    case Op::copysign: return intrinsic("copysign", {a, b});
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::divide:
    case Op::fmod: return floating ? a / b : integer_quotient(value.op, from, a, b);
    case Op::random_bits: return philox(a, b);
    case Op::minimum:
    case Op::maximum: return extreme(value.op == Op::maximum, from, a, b);
    case Op::bit_and: return a & b;
    case Op::bit_or: return a | b;
    case Op::bit_xor: return a ^ b;
    case Op::shift_left:
    case Op::shift_right: return shift(value.op, from, a, b);
    case Op::equal: return compare(floating ? "oeq" : "eq", a, b);
    case Op::not_equal: return compare(floating ? "une" : "ne", a, b);
    case Op::less:
    case Op::less_equal: return ordered(value.op == Op::less_equal, from, a, b);
    default: return intrinsic(op_info(value.op).name, {a});  // floor, ceil, trunc and sqrt.
  }
}

}  // namespace bk::cpu::native
