// The 16-bit floats give the bits that bk/plugin/storage.hpp gives, but for those of a NaN.

#include "storage_formats.hpp"

namespace bk::cpu::native {
namespace {

constexpr Type half{Type::Kind::floating, 16};

Val as(const Val& x, Type type) { return reinterpret(x, type.with_lanes(x.type.lanes)); }

/// A float that is odd in its last bit if it is inexact, so that a second rounding does no harm.
Val rounded_to_odd(const Val& x) {
  if (x.type.bits == 32) return x;
  const Val nearest = cast("fptrunc", x, f32), back = cast("fpext", nearest, f64);
  const Val overshoots = compare("ogt", intrinsic("fabs", {back}), intrinsic("fabs", {x}));
  const Val bits = as(nearest, i32) - cast("zext", overshoots, i32);
  return as(bits | cast("zext", compare("one", back, x), i32), f32);
}

Val upper_half(const Val& x) {
  const Val bits = as(x, i32), sixteen = bits.constant(16);
  const Val odd = binary("lshr", bits, sixteen) & bits.constant(1);
  return select(compare("uno", x, x), bits.constant(0x7fc0),
                binary("lshr", bits + bits.constant(0x7fff) + odd, sixteen));
}

}  // namespace

Val computed(const Val& stored, DType dtype) {
  if (dtype == bool_) return compare("ne", stored, stored.constant(0));
  if (dtype == float16) return cast("fpext", as(stored, half), f32);
  if (dtype == bfloat16)
    return as(binary("shl", cast("zext", stored, i32), stored.ir->integer(16, i32)), f32);
  return is_integer(dtype) ? cast(is_signed_integer(dtype) ? "sext" : "zext", stored, i64) : stored;
}

Val stored(const Val& x, DType dtype) {
  if (dtype == float16) return as(cast("fptrunc", rounded_to_odd(x), half), stored_type(dtype));
  return cast(dtype == bool_ ? "zext" : "trunc",
              dtype == bfloat16 ? upper_half(rounded_to_odd(x)) : x, stored_type(dtype));
}

}  // namespace bk::cpu::native
