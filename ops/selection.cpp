// The ops whose shapes depend on values.

#include <algorithm>

#include "bk/ops/elementwise.hpp"
#include "bk/ops/index.hpp"
#include "bk/ops/rearrange.hpp"
#include "bk/ops/scan.hpp"
#include "bk/ops/search.hpp"
#include "bk/ops/shape.hpp"
#include "bk/ops/sort.hpp"
#include "ops/operands.hpp"
#include "src/core/fail.hpp"
#include "src/core/graph.hpp"
#include "src/core/transform_levels.hpp"

namespace bk {

using namespace detail;

namespace {

/// The row-major positions of the elements that are not zero.
Tensor flat_nonzero(std::string_view op, const Tensor& x) {
  const Tensor& values = readable(op, x);
  const TracePause pause;
  std::vector<std::byte> flags(static_cast<std::size_t>(x.size()));
  astype(values != 0, bool_).copy_bytes_to(flags);
  const auto fill = [&](std::int64_t* positions) {
    for (std::int64_t i = 0; i < x.size(); ++i) {
      if (flags[i] != std::byte{0}) *positions++ = i;
    }
  };
  return host_table<std::int64_t>({x.size() - std::ranges::count(flags, std::byte{0})}, x.device(),
                                  fill);
}

/// `x` with the axes of the mask merged into one.
Tensor merged_under(std::string_view op, const Tensor& x, const Tensor& mask) {
  if (mask.dtype() != bool_)
    fail<TypeError>("{}: the mask must be bool, not {}", op, describe(mask));
  if (mask.ndim() > x.ndim() ||
      !std::equal(mask.shape().begin(), mask.shape().end(), x.shape().begin()))
    fail<IndexError>("{}: the mask {} does not fit the first axes of {}", op, describe(mask),
                     describe(x));
  Shape shape{mask.size()};
  for (int axis = mask.ndim(); axis < x.ndim(); ++axis) shape.push_back(x.shape(axis));
  return reshape(x, shape);
}

}  // namespace

std::vector<Tensor> qualified::nonzero(const Tensor& x) {
  if (x.ndim() == 0) fail<ValueError>("nonzero: {} has no axes", describe(x));
  Tensor rest = flat_nonzero("nonzero", x);
  const TracePause pause;
  std::vector<Tensor> positions(x.ndim());
  for (int axis = x.ndim() - 1; axis > 0; --axis) {
    positions[axis] = rest % x.shape(axis);
    rest = floor_divide(rest, x.shape(axis));
  }
  positions[0] = rest;
  return positions;
}

Tensor qualified::masked_select(const Tensor& x, const Tensor& mask) {
  const Tensor rows = merged_under("masked_select", x, mask);
  return take(rows, flat_nonzero("masked_select", mask).to(x.device()));
}

Tensor qualified::masked_update(const Tensor& x, const Tensor& mask, const Tensor& values) {
  const Tensor rows = merged_under("masked_update", x, mask);
  return reshape(scatter(rows, flat_nonzero("masked_update", mask).to(x.device()), values),
                 x.shape());
}

UniqueResult qualified::unique(const Tensor& x) {
  UniqueResult found;
  {
    const TracePause pause;
    const Tensor flat = flatten(readable("unique", x)).to(x.device());
    Tensor order = argsort(is_complex(x.dtype()) ? imag(flat) : flat);
    if (is_complex(x.dtype())) order = take(order, argsort(take(real(flat), order)));
    const Tensor sorted = take(flat, order);
    const Tensor is_new = slice_update(sorted != roll(sorted, 1), {{0, 1}}, true);
    const Tensor starts = flat_nonzero("unique", is_new);
    found.indices = take(order, starts);
    found.inverse_indices = reshape(scatter(order, order, cumulative_sum(is_new) - 1), x.shape());
    found.counts = diff(starts, 0, {.append = full({1}, x.size(), int64, x.device())});
  }
  found.values = take(flatten(x), found.indices);
  return found;
}

}  // namespace bk
