#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "bk/dtype.hpp"

/// Writes LLVM IR as text, so that only libbk_llvm.so needs LLVM itself.
namespace bk::cpu::native {

using std::int64_t;

/// An LLVM scalar type, or a vector of them.
struct Type {
  enum class Kind : std::uint8_t { integer, floating, pointer };

  Type with_lanes(int count) const { return {kind, bits, count}; }
  /// The integers of the same size.
  Type as_integer() const { return {Kind::integer, bits, lanes}; }
  bool is_floating() const { return kind == Kind::floating; }
  std::string text() const;
  /// As the names of intrinsics have it: "v8f64".
  std::string suffix() const;

  friend bool operator==(const Type&, const Type&) = default;

  Kind kind = Kind::integer;
  int bits = 64;
  int lanes = 1;
};

inline constexpr Type i1{Type::Kind::integer, 1}, i32{Type::Kind::integer, 32},
    i64{Type::Kind::integer, 64};
inline constexpr Type f32{Type::Kind::floating, 32}, f64{Type::Kind::floating, 64},
    pointer{Type::Kind::pointer, 64};
/// The result of a call that has none.
inline constexpr Type nothing{Type::Kind::integer, 0};

constexpr bool is_half(DType dtype) { return dtype == float16 || dtype == bfloat16; }

/// How an element, or one part of a complex one, is held in memory. A 16-bit float is its bits.
Type stored_type(DType dtype);
/// How a value of a compute type is held in registers.
Type computed_type(DType type);

class IrBuilder;

/// An SSA value or a literal. A scalar operand of a vector operation is splatted.
struct Val {
  bool present() const { return ir != nullptr; }
  std::string typed() const { return type.text() + " " + text; }
  /// A scalar constant of the same kind.
  Val constant(double value) const;

  IrBuilder* ir = nullptr;
  Type type;
  std::string text;
};

/// Writes the text of one function.
class IrBuilder {
 public:
  Val named(Type type, std::string text) { return {this, type, std::move(text)}; }
  Val integer(int64_t value, Type type = i64) {
    return named(type.with_lanes(1), std::to_string(value));
  }
  /// True in the first `active` of `count` lanes.
  Val mask(int count, int active);
  /// The same, computed when the function starts from a number that LLVM cannot see.
  Val opaque_mask(int count, int active);
  /// An i64 whose value LLVM cannot see, and so can fold nothing with.
  Val opaque(int64_t value);
  Val emit(Type type, const std::string& instruction);
  void emit(const std::string& instruction);

  /// An intrinsic, whose `name` has its type suffixes.
  Val call(Type result, const std::string& name, const std::vector<Val>& arguments);
  /// An `alloca`, which LLVM promotes to registers if it is only read and written whole.
  Val variable(Type type, int64_t count = 1);

  void when(const Val& condition, const std::function<void()>& then,
            const std::function<void()>& otherwise = {});
  /// Runs `body` at least once, and again while it gives true.
  void repeat(const std::function<Val()>& body);
  /// LLVM moves no load or store across it.
  void barrier() { emit(R"(call void asm sideeffect "", "~{memory}"() nounwind)"); }
  /// Leaves the function with this result.
  void leave(int result);

  /// Whether the first few lanes of a vector are loaded and stored as a narrower vector, and not
  /// under a mask. LLVM can keep that in registers, and a processor forwards it to the next load.
  bool splits_partial_vectors = false;

  /// The whole module, given the function's parameters.
  std::string finish(std::string_view parameters) &&;

 private:
  std::string label() { return "b" + std::to_string(++names_); }

  /// Runs `write` once for each `key`, with its instructions going to the function's start.
  Val in_prologue(const std::string& key, const std::function<Val()>& write);

  std::string prologue_;
  std::map<std::string, Val> in_prologue_;
  std::string body_;
  std::set<std::string> declarations_;
  int names_ = 0;
};

Val splat(const Val& x, int lanes);
/// An instruction such as "fadd" or "shl".
Val binary(std::string_view op, const Val& a, const Val& b);
/// With a predicate such as "olt" or "eq".
Val compare(std::string_view predicate, const Val& a, const Val& b);
Val select(const Val& condition, const Val& a, const Val& b);
/// By an instruction such as "zext". The lanes stay.
Val cast(std::string_view op, const Val& x, Type to);
/// The same bits as another type, whatever its lanes.
Val reinterpret(const Val& x, Type to);
/// An intrinsic whose operands and result have one type, such as "sqrt".
Val intrinsic(std::string_view name, std::vector<Val> operands);
inline Val fma(const Val& a, const Val& b, const Val& c) { return intrinsic("fma", {a, b, c}); }
Val negate(const Val& x);

/// The lanes at `places`, which count through `a` and then `b`.
Val permute(const Val& a, const Val& b, const std::vector<int>& places);
/// `count` lanes from `first` on.
Val part(const Val& x, int first, int count);
/// Extracts one lane. A scalar gives itself.
Val lane(const Val& x, int number);
/// The scalars as a vector of `lanes`, with zeros after them.
Val pack(const std::vector<Val>& scalars, int lanes);
/// Whether any lane is true.
Val any(const Val& mask);

/// The address `count` elements on.
Val advance(const Val& address, Type element, const Val& count);
Val load(const Val& address, Type type);
void store(const Val& address, const Val& x);
/// The address need not be valid.
void prefetch(const Val& address);
/// A non-temporal store if the address starts a cache line, and otherwise a plain one.
void stream(const Val& address, const Val& x);

/// Floating or integer, by the operands' type.
Val operator+(const Val& a, const Val& b);
Val operator-(const Val& a, const Val& b);
Val operator*(const Val& a, const Val& b);
inline Val operator/(const Val& a, const Val& b) { return binary("fdiv", a, b); }
inline Val operator&(const Val& a, const Val& b) { return binary("and", a, b); }
inline Val operator|(const Val& a, const Val& b) { return binary("or", a, b); }
inline Val operator^(const Val& a, const Val& b) { return binary("xor", a, b); }

}  // namespace bk::cpu::native
