#include "accumulator.hpp"

#include <algorithm>
#include <cmath>

#include "operations.hpp"

namespace bk::cpu::native {

using plugin::Reducer;

Accumulator::Accumulator(IrBuilder& ir, Reducer reducer, DType type, int lanes, bool folds,
                         int64_t terms)
    : reducer_(reducer),
      dtype_(type),
      type_(computed_type(type).with_lanes(lanes)),
      folds_(folds),
      plain_(ir.variable(type_)) {
  store(plain_, splat(identity(), lanes));
  if (takes_position(reducer))
    store(position_ = ir.variable(i64.with_lanes(lanes)), splat(ir.integer(INT64_MAX), lanes));
  if (reducer != Reducer::sum || !is_floating(type) || terms <= max_plain_terms) return;
  const Val zero = splat(ir.named(f64, "0.0"), folds ? 1 : lanes);
  store(flushed_ = ir.variable(zero.type), zero);
  if (type == float64) store(lost_ = ir.variable(zero.type), zero);
  // A sum of this length waits on memory, so the wider additions cost nothing.
  if (type == float32 && terms > max_plain_terms * max_plain_terms)
    store(wide_ = ir.variable(f64.with_lanes(lanes)), splat(ir.named(f64, "0.0"), lanes));
}

Val Accumulator::identity() const {
  const Val like = plain_.ir->named(type_, "");
  const bool least = reducer_ == Reducer::min || reducer_ == Reducer::argmin;
  if (reducer_ == Reducer::sum || reducer_ == Reducer::product)
    return like.constant(reducer_ == Reducer::sum ? 0 : 1);
  if (is_floating(dtype_)) return like.constant(least ? HUGE_VAL : -HUGE_VAL);
  return dtype_ == int64 ? like.ir->integer(least ? INT64_MAX : INT64_MIN)
                         : like.constant(least ? -1 : 0);
}

Val Accumulator::combine(const Val& a, const Val& b) const {
  if (reducer_ == Reducer::sum) return a + b;
  // The running value goes second, which shortens the loop-carried dependency.
  return reducer_ == Reducer::product ? a * b : extreme(reducer_ == Reducer::max, dtype_, b, a);
}

Val Accumulator::folded(Val x) const {
  for (int half = x.type.lanes / 2; folds_ && half > 0; half /= 2)
    x = combine(part(x, 0, half), part(x, half, half));
  return x;
}

void Accumulator::add(const Val& value, Lanes lanes) {
  const Val term = fill_inactive(value, lanes, identity());
  if (!wide_.present()) return store(plain_, combine(load(plain_, type_), term));
  adds_wide_ = true;
  store(wide_, load(wide_, f64.with_lanes(type_.lanes)) + cast("fpext", term, f64));
}

void Accumulator::add_product(const Val& a, const Val& b, Lanes lanes) {
  const Val before = load(plain_, type_);
  store(plain_, fill_inactive(fma(a, b, before), lanes, before));
}

Accumulator::Candidate Accumulator::best() const {
  return {load(plain_, type_), load(position_, i64.with_lanes(type_.lanes))};
}

// NaN wins, and of equals the earlier.
Accumulator::Candidate Accumulator::better(const Candidate& a, const Candidate& b) const {
  const Val &x = a.first, &at = a.second, &y = b.first, &other = b.second;
  const Val earlier = compare("slt", at, other);
  const auto beats = [&](bool or_equal) {
    return reducer_ == Reducer::argmin ? ordered(or_equal, dtype_, x, y)
                                       : ordered(or_equal, dtype_, y, x);
  };
  Val wins = beats(false) | (beats(true) & earlier);
  if (is_floating(dtype_)) wins = wins | (compare("uno", x, x) & (compare("ord", y, y) | earlier));
  return {select(wins, x, y), select(wins, at, other)};
}

// If no value beats the identity, all equal it, and the first is at 0.
void Accumulator::expect_positions_in_order() {
  in_order_ = true;
  store(position_, splat(position_.ir->integer(0), type_.lanes));
}

void Accumulator::add_at(const Val& value, const Val& position, Lanes lanes) {
  if (in_order_) {
    const Val x = fill_inactive(value, lanes, identity());
    const auto [y, at] = best();
    const bool least = reducer_ == Reducer::argmin;
    const Val wins = is_floating(dtype_)
                         ? compare(least ? "ult" : "ugt", x, y) & compare("ord", y, y)
                         : ordered(false, dtype_, least ? x : y, least ? y : x);
    store(plain_, select(wins, x, y));
    return store(position_, select(wins, position, at));
  }
  const auto [extreme, at] =
      better({fill_inactive(value, lanes, identity()),
              fill_inactive(position, lanes, position.ir->integer(INT64_MAX))},
             best());
  store(plain_, extreme);
  store(position_, at);
}

void Accumulator::flush() {
  const Val term = cast("fpext", folded(load(plain_, type_)), f64),
            before = load(flushed_, term.type);
  const Val after = before + term;
  store(flushed_, after);
  store(plain_, splat(identity(), type_.lanes));
  if (!lost_.present()) return;
  const Val taken = after - before;
  store(lost_, load(lost_, term.type) + ((before - (after - taken)) + (term - taken)));
}

Accumulator::Candidate Accumulator::winner() const {
  Candidate all = best();
  for (int half = type_.lanes / 2; folds_ && half > 0; half /= 2)
    all = better({part(all.first, 0, half), part(all.second, 0, half)},
                 {part(all.first, half, half), part(all.second, half, half)});
  return all;
}

Val Accumulator::result() {
  if (position_.present()) return winner().second;
  if (adds_wide_) return folded(load(wide_, f64.with_lanes(type_.lanes)));
  if (!is_long()) return folded(load(plain_, type_));
  flush();
  Val sum = load(flushed_, f64.with_lanes(folds_ ? 1 : type_.lanes));
  if (!lost_.present()) return sum;
  // Once the sum is infinite, what was lost is NaN.
  const Val lost = load(lost_, sum.type);
  return select(compare("uno", lost, lost), sum, sum + lost);
}

AccumulatorSet::AccumulatorSet(IrBuilder& ir) : counter_(ir.variable(i64)) {
  store(counter_, ir.integer(0));
}

void AccumulatorSet::count(int64_t terms) {
  if (std::ranges::none_of(all, &Accumulator::is_long)) return;
  IrBuilder& ir = *counter_.ir;
  const Val count = load(counter_, i64) + ir.integer(terms);
  store(counter_, count);
  ir.when(compare("sge", count, ir.integer(max_plain_terms)), [&] {
    for (Accumulator& accumulator : all) {
      if (accumulator.is_long()) accumulator.flush();
    }
    store(counter_, ir.integer(0));
  });
}

}  // namespace bk::cpu::native
