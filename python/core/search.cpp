// Searching, order statistics and comparing.

#include <nanobind/stl/tuple.h>

#include "calls.hpp"

namespace bk::python {
namespace {

Tensor searched(In sorted, In values, std::string_view side, In sorter) {
  if (side != "left" && side != "right")
    throw ValueError("searchsorted: side must be 'left' or 'right', and not " + std::string(side));
  return searchsorted(sorted, values, {side == "right", sorter});
}

template <Tensor (*op)(In, In, const CloseOptions&)>
Tensor compared(In a, In b, double rtol, double atol, bool equal_nan) {
  return op(a, b, {rtol, atol, equal_nan});
}

}  // namespace

void bind_search(nb::module_& module) {
  const auto x = nb::arg();
  const auto axis = optional_argument("axis");
  const auto keepdims = "keepdims"_a = false;
  const nb::kw_only rest;
  module.def("searchsorted", quick(searched), x, x, rest, "side"_a = "left",
             optional_argument("sorter"),
             "For each value, the place at which it would keep a sorted vector in order.");
  module.def("interp", quick(+[](In at, In xp, In fp, In left, In right) {
               return interp(at, xp, fp, {left, right});
             }),
             "x"_a, "xp"_a, "fp"_a, optional_argument("left"), optional_argument("right"),
             "The piecewise linear function through the points xp, which ascend, and fp.");
  module.def("median",
             quick(+[](In v, const Axes& axes, bool keeps) { return median(v, axes, {keeps}); }), x,
             axis, rest, keepdims, "The median over some axes, or all. NaN propagates.");
  module.def("quantile", quick(+[](In v, In q, const Axes& axes, bool keeps) {
               return quantile(v, q, axes, {keeps});
             }),
             x, "q"_a, axis, rest, keepdims,
             "The quantiles at levels from 0 to 1, by linear interpolation.");
  module.def("partition", quick(partition), x, "kth"_a, "axis"_a = -1,
             "The elements with none greater before position kth, and none less after it.");
  module.def("argpartition", quick(argpartition), x, "kth"_a, "axis"_a = -1,
             "The positions that partition takes its elements from.");
  const auto closeness = [&](const char* name, decltype(&compared<isclose>) op, const char* doc) {
    const CloseOptions usual;
    module.def(name, quick(op), x, x, "rtol"_a = usual.rtol, "atol"_a = usual.atol,
               "equal_nan"_a = false, doc);
  };
  closeness("isclose", compared<isclose>, "Whether abs(a - b) is at most atol + rtol * abs(b).");
  closeness("allclose", compared<allclose>, "Whether isclose holds everywhere, as a 0-d tensor.");
  module.def("_nonzero", quick(nonzero));
  module.def("_unique", quick(+[](In v) {
               const auto [values, indices, inverse, counts] = unique(v);
               return std::tuple(values, indices, inverse, counts);
             }));
}

}  // namespace bk::python
