// einsum, as a sequence of pairwise contractions.

#include <algorithm>
#include <cmath>
#include <map>

#include "bk/ops/elementwise.hpp"
#include "bk/ops/matmul.hpp"
#include "bk/ops/reduce.hpp"
#include "bk/ops/shape.hpp"
#include "ops/einsum_subscripts.hpp"
#include "ops/operands.hpp"
#include "src/core/fail.hpp"

namespace bk {

using namespace detail;

namespace {

/// The search for the cheapest pair takes time that grows as the cube of this.
constexpr std::size_t max_operands = 64;

/// Where one operand has no label of its own, and the other at most this many values of its own, a
/// matrix product would not repay the copies that it may need.
constexpr std::int64_t max_summed_width = 32;

bool has(const std::string& labels, char label) { return labels.find(label) != std::string::npos; }

template <class Test>
std::string those(std::string labels, Test test) {
  std::erase_if(labels, [&](char label) { return !test(label); });
  return labels;
}

struct Factor {
  Tensor values;
  std::string labels;

  Tensor in_order(const std::string& order) const {
    std::vector<int> axes;
    for (const char label : order) axes.push_back(static_cast<int>(labels.find(label)));
    return permute_dims(values, axes);
  }

  /// With an axis of size 1 for each label of `order` that it lacks.
  Tensor spread_over(const std::string& order) const {
    Tensor spread = in_order(those(order, [&](char label) { return has(labels, label); }));
    for (int axis = 0; axis < std::ssize(order); ++axis) {
      if (!has(labels, order[axis])) spread = expand_dims(spread, axis);
    }
    return spread;
  }
};

class Contraction {
 public:
  Contraction(const Subscripts& subscripts, const std::vector<Tensor>& operands, DType dtype)
      : result_(subscripts.result) {
    for (std::size_t i = 0; i < operands.size(); ++i)
      record_sizes(operands[i], subscripts.operands[i]);
    for (std::size_t i = 0; i < operands.size(); ++i) {
      // A real operand stays real, which saves multiplications.
      const DType own = is_complex(operands[i].dtype()) ? dtype : real_dtype(dtype);
      factors_.push_back(simplified({astype(operands[i], own), subscripts.operands[i]}));
    }
  }

  Tensor run() && {
    for (std::size_t i = 0; i < factors_.size(); ++i) sum_unshared(i);
    while (factors_.size() > 1) {
      const auto [first, second] = cheapest_pair();
      factors_[first] = contract(first, second);
      factors_.erase(factors_.begin() + static_cast<std::ptrdiff_t>(second));
    }
    return factors_[0].in_order(result_);
  }

 private:
  void record_sizes(const Tensor& x, const std::string& labels) {
    for (int axis = 0; axis < x.ndim(); ++axis) {
      const char label = labels[axis];
      std::int64_t& size = sizes_.try_emplace(label, 1).first->second;
      if (size == 1) size = x.shape(axis);
      const std::int64_t expected =
          x.shape(axis) == 1 ? x.shape(static_cast<int>(labels.find(label))) : size;
      if (x.shape(axis) == expected &&
          x.shape(axis) == x.shape(static_cast<int>(labels.find(label))))
        continue;
      fail<ValueError>("einsum: the sizes for \"{}\" differ, at axis {} of {}",
                       label < 'A' ? "..." : std::string(1, label), axis, describe(x));
    }
  }

  /// Without axes that are broadcast, and with a diagonal in place of each repeated label.
  Factor simplified(Factor factor) const {
    for (int axis = factor.values.ndim() - 1; axis >= 0; --axis) {
      const char label = factor.labels[axis];
      const auto first = static_cast<int>(factor.labels.find(label));
      if (factor.values.shape(axis) != sizes_.at(label)) {
        factor.values = squeeze(factor.values, axis);
      } else if (first != axis) {
        factor.values = moveaxis(diagonal(factor.values, first, axis), -1, first);
      } else {
        continue;
      }
      factor.labels.erase(static_cast<std::size_t>(axis), 1);
    }
    return factor;
  }

  /// Whether the result, or a factor other than these two, has the label.
  bool is_needed(char label, std::size_t first, std::size_t second) const {
    bool needed = has(result_, label);
    for (std::size_t i = 0; i < factors_.size(); ++i)
      needed = needed || (i != first && i != second && has(factors_[i].labels, label));
    return needed;
  }

  void sum_unshared(std::size_t i) {
    Factor& factor = factors_[i];
    std::vector<int> axes;
    for (int axis = 0; axis < factor.values.ndim(); ++axis) {
      if (!is_needed(factor.labels[axis], i, i)) axes.push_back(axis);
    }
    if (axes.empty()) return;
    factor = {sum(factor.values, axes, {.dtype = factor.values.dtype()}),
              those(factor.labels, [&](char label) { return is_needed(label, i, i); })};
  }

  Shape shape_of(const std::string& labels) const {
    Shape shape;
    for (const char label : labels) shape.push_back(sizes_.at(label));
    return shape;
  }

  /// Outer products come last, since they only make the operands larger.
  std::pair<std::size_t, std::size_t> cheapest_pair() const {
    std::pair<std::size_t, std::size_t> best{0, 1};
    std::pair least{true, HUGE_VAL};
    for (std::size_t second = 1; second < factors_.size(); ++second) {
      for (std::size_t first = 0; first < second; ++first) {
        std::pair cost{true, static_cast<double>(factors_[first].values.size())};
        for (const char label : factors_[second].labels) {
          has(factors_[first].labels, label)
              ? void(cost.first = false)
              : void(cost.second *= static_cast<double>(sizes_.at(label)));
        }
        if (cost >= least) continue;
        least = cost;
        best = {first, second};
      }
    }
    return best;
  }

  /// The larger operand keeps its order, so that neither is transposed in memory.
  static Factor multiply_and_sum(const Factor& a, const Factor& b, const std::string& inner) {
    const bool first_leads = a.values.size() >= b.values.size();
    const std::string& leading = (first_leads ? a : b).labels;
    const std::string order =
        those((first_leads ? b : a).labels, [&](char label) { return !has(leading, label); }) +
        leading;
    const Tensor products = a.spread_over(order) * b.spread_over(order);
    std::vector<int> axes;
    for (const char label : inner) axes.push_back(static_cast<int>(order.find(label)));
    return {axes.empty() ? products : sum(products, axes),
            those(order, [&](char label) { return !has(inner, label); })};
  }

  Factor contract(std::size_t first, std::size_t second) const {
    const Factor& a = factors_[first];
    const Factor& b = factors_[second];
    const std::string shared = those(a.labels, [&](char label) { return has(b.labels, label); });
    const std::string batch =
        those(shared, [&](char label) { return is_needed(label, first, second); });
    const std::string inner = those(shared, [&](char label) { return !has(batch, label); });
    const std::string rows = those(a.labels, [&](char label) { return !has(shared, label); });
    const std::string columns = those(b.labels, [&](char label) { return !has(shared, label); });
    const auto count = [&](const std::string& labels) { return element_count(shape_of(labels)); };
    // Rounding each product to 16 bits would lose what matmul keeps.
    const bool narrow = std::min(count(rows), count(columns)) == 1 &&
                        count(rows + columns) <= max_summed_width && count(batch) > 1 &&
                        is_inexact(a.values.dtype()) && itemsize(a.values.dtype()) > 2;
    if (inner.empty() || narrow) return multiply_and_sum(a, b, inner);

    const Tensor left =
        reshape(a.in_order(batch + rows + inner), {count(batch), count(rows), count(inner)});
    const Tensor right =
        reshape(b.in_order(batch + inner + columns), {count(batch), count(inner), count(columns)});
    const std::string labels = batch + rows + columns;
    return {reshape(matmul(left, right), shape_of(labels)), labels};
  }

  std::string result_;
  std::map<char, std::int64_t> sizes_;
  std::vector<Factor> factors_;
};

}  // namespace

Tensor einsum(std::string_view subscripts, const std::vector<Tensor>& operands) {
  if (operands.size() > max_operands)
    fail<ValueError>("einsum: {} operands are given, and the limit is {}", operands.size(),
                     max_operands);
  std::vector<int> ranks;
  std::vector<const Tensor*> addresses;
  for (const Tensor& x : operands) {
    ranks.push_back(x.ndim());
    addresses.push_back(&x);
  }
  return Contraction(parse_subscripts(subscripts, ranks), operands, common_dtype(addresses)).run();
}

}  // namespace bk
