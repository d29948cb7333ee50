#pragma once

#include <cmath>
#include <cstdint>

#include "bk/plugin/scalar.hpp"
#include "bk/plugin/storage.hpp"

namespace bk::reference {

/// One result of a reduction.
class Accumulator {
 public:
  Accumulator(plugin::Reducer reducer, DType type) : reducer_(reducer), type_(type) {}

  void add(plugin::Word value, std::int64_t position) {
    using plugin::Op;
    using plugin::Reducer;
    if (reducer_ == Reducer::sum && is_floating(type_)) {
      add_exactly(type_ == float32 ? plugin::from_word<float>(value)
                                   : plugin::from_word<double>(value));
    } else if (empty_ || (takes_position(reducer_) && beats(value, position))) {
      value_ = value;
      position_ = position;
    } else if (!takes_position(reducer_)) {
      constexpr std::array ops{Op::add, Op::multiply, Op::minimum, Op::maximum};
      value_ =
          plugin::evaluate({.op = ops[static_cast<std::size_t>(reducer_)]}, type_, value_, value);
    }
    empty_ = false;
  }

  plugin::Word result() const {
    if (takes_position(reducer_)) return plugin::to_word(position_);
    if (reducer_ != plugin::Reducer::sum || !is_floating(type_)) return value_;
    const double total = std::isfinite(sum_) ? sum_ + lost_ : sum_;
    return type_ == float32 ? plugin::to_word(static_cast<float>(total)) : plugin::to_word(total);
  }

 private:
  /// Keeps what each addition rounds away, so that the error does not grow with the length.
  void add_exactly(double term) {
    const double sum = sum_ + term;
    lost_ += std::abs(sum_) >= std::abs(term) ? (sum_ - sum) + term : (term - sum) + sum_;
    sum_ = sum;
  }

  bool beats(plugin::Word value, std::int64_t position) const {
    return plugin::visit_computed(type_, [&]<class T>(T) {
      const T candidate = plugin::from_word<T>(value);
      const T best = plugin::from_word<T>(value_);
      const bool candidate_is_nan = candidate != candidate;
      const bool best_is_nan = best != best;
      if (candidate_is_nan != best_is_nan) return candidate_is_nan;
      if (candidate_is_nan || candidate == best) return position < position_;
      return reducer_ == plugin::Reducer::argmax ? candidate > best : candidate < best;
    });
  }

  plugin::Reducer reducer_;
  DType type_;
  bool empty_ = true;
  plugin::Word value_ = 0;
  std::int64_t position_ = 0;
  double sum_ = 0;
  double lost_ = 0;
};

}  // namespace bk::reference
