#include "ir_builder.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <numeric>

namespace bk::cpu::native {

std::string Type::text() const {
  const std::string scalar = kind == Kind::pointer   ? "ptr"
                             : kind == Kind::integer ? fmt::format("i{}", bits)
                             : bits == 16            ? "half"
                             : bits == 32            ? "float"
                                                     : "double";
  return lanes == 1 ? scalar : fmt::format("<{} x {}>", lanes, scalar);
}

std::string Type::suffix() const {
  return fmt::format("{}{}{}", lanes == 1 ? "" : fmt::format("v{}", lanes),
                     is_floating() ? 'f' : 'i', bits);
}

Type stored_type(DType dtype) {
  return {is_floating(real_dtype(dtype)) && !is_half(dtype) ? Type::Kind::floating
                                                            : Type::Kind::integer,
          8 * static_cast<int>(itemsize(real_dtype(dtype)))};
}

Type computed_type(DType type) { return type == bool_ ? i1 : stored_type(type); }

Val Val::constant(double value) const {
  if (!type.is_floating()) return ir->integer(static_cast<int64_t>(value), type);
  // A float is written as the double of the same value.
  const double held = type.bits == 32 ? static_cast<float>(value) : value;
  return ir->named(type.with_lanes(1),
                   fmt::format("0x{:016X}", std::bit_cast<std::uint64_t>(held)));
}

Val IrBuilder::mask(int count, int active) {
  std::vector<int> lanes(count);
  std::fill_n(lanes.begin(), active, 1);
  return named(i1.with_lanes(count), fmt::format("<i1 {}>", fmt::join(lanes, ", i1 ")));
}

Val IrBuilder::in_prologue(const std::string& key, const std::function<Val()>& write) {
  if (const auto found = in_prologue_.find(key); found != in_prologue_.end()) return found->second;
  std::swap(body_, prologue_);
  const Val result = write();
  std::swap(body_, prologue_);
  return in_prologue_[key] = result;
}

Val IrBuilder::opaque(int64_t value) {
  // Assembly code with no instructions, whose result is in the register of its operand.
  return in_prologue(std::to_string(value), [&] {
    return emit(i64,
                fmt::format(R"(call i64 asm "", "=r,0"(i64 {}) nounwind memory(none))", value));
  });
}

Val IrBuilder::opaque_mask(int count, int active) {
  const Val bound = opaque(active);
  return in_prologue(fmt::format("{} of {}", active, count), [&] {
    std::vector<int> numbers(count);
    std::iota(numbers.begin(), numbers.end(), 0);
    return compare(
        "slt", named(i32.with_lanes(count), fmt::format("<i32 {}>", fmt::join(numbers, ", i32 "))),
        cast("trunc", bound, i32));
  });
}

void IrBuilder::emit(const std::string& instruction) { body_ += "  " + instruction + "\n"; }

Val IrBuilder::emit(Type type, const std::string& instruction) {
  Val result = named(type, fmt::format("%v{}", ++names_));
  emit(result.text + " = " + instruction);
  return result;
}

Val IrBuilder::call(Type result, const std::string& name, const std::vector<Val>& arguments) {
  std::vector<std::string> types, values;
  for (const Val& argument : arguments) {
    types.push_back(argument.type.text());
    values.push_back(argument.typed());
  }
  const std::string head =
      fmt::format("{} @llvm.{}", result.bits == 0 ? "void" : result.text(), name);
  declarations_.insert(fmt::format("declare {}({})\n", head, fmt::join(types, ", ")));
  const std::string instruction = fmt::format("call {}({})", head, fmt::join(values, ", "));
  if (result.bits != 0) return emit(result, instruction);
  emit(instruction);
  return {};
}

Val IrBuilder::variable(Type type, int64_t count) {
  Val address = named(pointer, fmt::format("%v{}", ++names_));
  prologue_ += fmt::format("  {} = alloca {}, align 64\n", address.text,
                           count == 1 ? type.text() : fmt::format("[{} x {}]", count, type.text()));
  return address;
}

void IrBuilder::when(const Val& condition, const std::function<void()>& then,
                     const std::function<void()>& otherwise) {
  const std::string yes = label(), no = label(), after = label();
  // A branch with no other side is a rare one.
  emit(fmt::format("br {}, label %{}, label %{}{}\n{}:", condition.typed(), yes, no,
                   otherwise ? "" : ", !prof !0", yes));
  then();
  emit(fmt::format("br label %{}\n{}:", after, no));
  if (otherwise) otherwise();
  emit(fmt::format("br label %{0}\n{0}:", after));
}

void IrBuilder::repeat(const std::function<Val()>& body) {
  const std::string top = label(), after = label();
  emit(fmt::format("br label %{0}\n{0}:", top));
  emit(fmt::format("br {0}, label %{1}, label %{2}\n{2}:", body().typed(), top, after));
}

void IrBuilder::leave(int result) { emit(fmt::format("ret i32 {}\n{}:", result, label())); }

std::string IrBuilder::finish(std::string_view parameters) && {
  return fmt::format(
      "define i32 @run({}) nounwind \"min-legal-vector-width\"=\"512\" {{\n{}{}  ret i32 0\n}}\n"
      "{}!0 = !{{!\"branch_weights\", i32 1, i32 100}}\n",
      parameters, prologue_, body_, fmt::join(declarations_, ""));
}

Val splat(const Val& x, int lanes) {
  if (x.type.lanes == lanes) return x;
  const Type type = x.type.with_lanes(lanes);
  if (x.text[0] != '%') return x.ir->named(type, fmt::format("splat ({})", x.typed()));
  const Val first =
      x.ir->emit(type, fmt::format("insertelement {} poison, {}, i32 0", type.text(), x.typed()));
  return permute(first, first, std::vector<int>(lanes));
}

Val binary(std::string_view op, const Val& a, const Val& b) {
  const int lanes = std::max(a.type.lanes, b.type.lanes);
  const Val left = splat(a, lanes), right = splat(b, lanes);
  return a.ir->emit(left.type, fmt::format("{} {}, {}", op, left.typed(), right.text));
}

Val compare(std::string_view predicate, const Val& a, const Val& b) {
  Val result = binary(fmt::format("{}cmp {}", a.type.is_floating() ? 'f' : 'i', predicate), a, b);
  result.type = i1.with_lanes(result.type.lanes);
  return result;
}

Val select(const Val& condition, const Val& a, const Val& b) {
  const int lanes = std::max({condition.type.lanes, a.type.lanes, b.type.lanes});
  const Val first = splat(a, lanes), second = splat(b, lanes);
  return a.ir->emit(first.type, fmt::format("select {}, {}, {}", condition.typed(), first.typed(),
                                            second.typed()));
}

Val cast(std::string_view op, const Val& x, Type to) {
  to.lanes = x.type.lanes;
  return to == x.type ? x : x.ir->emit(to, fmt::format("{} {} to {}", op, x.typed(), to.text()));
}

Val reinterpret(const Val& x, Type to) {
  return to == x.type ? x : x.ir->emit(to, fmt::format("bitcast {} to {}", x.typed(), to.text()));
}

Val intrinsic(std::string_view name, std::vector<Val> operands) {
  int lanes = 1;
  for (const Val& operand : operands) lanes = std::max(lanes, operand.type.lanes);
  for (Val& operand : operands) operand = splat(operand, lanes);
  const Type type = operands[0].type;
  return operands[0].ir->call(type, fmt::format("{}.{}", name, type.suffix()), operands);
}

Val negate(const Val& x) {
  return x.type.is_floating() ? x.ir->emit(x.type, "fneg " + x.typed()) : x.constant(0) - x;
}

Val permute(const Val& a, const Val& b, const std::vector<int>& places) {
  if (places.size() == 1)
    return places[0] < a.type.lanes ? lane(a, places[0]) : lane(b, places[0] - a.type.lanes);
  const Val second = splat(b, a.type.lanes);
  return a.ir->emit(a.type.with_lanes(static_cast<int>(places.size())),
                    fmt::format("shufflevector {}, {}, <{} x i32> <i32 {}>", a.typed(),
                                second.typed(), places.size(), fmt::join(places, ", i32 ")));
}

Val part(const Val& x, int first, int count) {
  if (x.type.lanes == 1 || x.type.lanes == count) return splat(x, count);
  std::vector<int> places(count);
  std::iota(places.begin(), places.end(), first);
  return permute(x, x, places);
}

Val lane(const Val& x, int number) {
  return x.type.lanes == 1
             ? x
             : x.ir->emit(x.type.with_lanes(1),
                          fmt::format("extractelement {}, i32 {}", x.typed(), number));
}

Val pack(const std::vector<Val>& scalars, int lanes) {
  if (lanes == 1) return scalars[0];
  Val result = splat(scalars[0].constant(0), lanes);
  for (std::size_t i = 0; i < scalars.size(); ++i)
    result = result.ir->emit(result.type, fmt::format("insertelement {}, {}, i32 {}",
                                                      result.typed(), scalars[i].typed(), i));
  return result;
}

Val any(const Val& mask) {
  const Val bits = reinterpret(mask, {Type::Kind::integer, mask.type.lanes});
  return compare("ne", bits, bits.constant(0));
}

Val advance(const Val& address, Type element, const Val& count) {
  return address.ir->emit(pointer, fmt::format("getelementptr {}, {}, {}", element.text(),
                                               address.typed(), count.typed()));
}

Val load(const Val& address, Type type) {
  return address.ir->emit(type, fmt::format("load {}, {}, align {}", type.text(), address.typed(),
                                            std::max(type.bits / 8, 1)));
}

void store(const Val& address, const Val& x) {
  x.ir->emit(fmt::format("store {}, {}, align {}", x.typed(), address.typed(),
                         std::max(x.type.bits / 8, 1)));
}

void prefetch(const Val& address) {
  IrBuilder& ir = *address.ir;
  // For reading, into the second-level cache, as data.
  ir.call(nothing, "prefetch.p0",
          {address, ir.integer(0, i32), ir.integer(2, i32), ir.integer(1, i32)});
}

void stream(const Val& address, const Val& x) {
  const Val bits = x.ir->emit(i64, fmt::format("ptrtoint {} to i64", address.typed()));
  x.ir->when(
      compare("ne", bits & bits.constant(63), bits.constant(0)), [&] { store(address, x); },
      [&] {
        x.ir->emit(fmt::format("store {}, {}, align 64, !nontemporal !{{i32 1}}", x.typed(),
                               address.typed()));
      });
}

Val operator+(const Val& a, const Val& b) {
  return binary(a.type.is_floating() ? "fadd" : "add", a, b);
}
Val operator-(const Val& a, const Val& b) {
  return binary(a.type.is_floating() ? "fsub" : "sub", a, b);
}
Val operator*(const Val& a, const Val& b) {
  return binary(a.type.is_floating() ? "fmul" : "mul", a, b);
}

}  // namespace bk::cpu::native
