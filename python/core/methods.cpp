// NumPy's everyday methods, on a Tensor.

#include <numeric>

#include "calls.hpp"
#include "reductions.hpp"

namespace bk::python {
namespace {

template <Tensor (*op)(In, int)>
Tensor running(In x, std::optional<int> axis) {
  return op(axis ? x : flatten(x), axis.value_or(0));
}

/// Axes that are given one by one, as a tuple, or not at all.
Axes axes_among(const nb::args& given) {
  Axes axes;
  if (given.empty() || (given.size() == 1 && given[0].is_none())) return axes;
  if (!nb::try_cast(given.size() == 1 ? nb::object(given[0]) : nb::object(given), axes))
    throw TypeError("transpose: the axes must be integers");
  return axes;
}

Tensor with_axes_swapped(In x, int first, int second) {
  if (std::min(first, second) < -x.ndim() || std::max(first, second) >= x.ndim())
    throw ValueError("swapaxes: an axis is out of range for " + describe(x));
  std::vector<int> order(x.ndim());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[(first + x.ndim()) % x.ndim()], order[(second + x.ndim()) % x.ndim()]);
  return permute_dims(x, order);
}

}  // namespace

void bind_methods(nb::class_<Tensor>& tensor) {
  const auto axis = optional_argument("axis"), dtype = optional_argument("dtype");
  const auto keepdims = "keepdims"_a = false;
  const nb::kw_only rest;
  for (const auto& [name, op] : {std::pair("mean", &reduced<mean>),
                                 {"min", reduced<min>},
                                 {"max", reduced<max>},
                                 {"argmin", reduced<argmin>},
                                 {"argmax", reduced<argmax>},
                                 {"any", reduced<any>},
                                 {"all", reduced<all>}})
    tensor.def(name, quick(op), axis, rest, keepdims, "As the function of this name.");
  for (const auto& [name, op] : {std::pair("sum", &totalled<sum>), {"prod", totalled<prod>}})
    tensor.def(name, quick(op), axis, dtype, rest, keepdims, "As the function of this name.");
  for (const auto& [name, op] : {std::pair("var", &spread<var>), {"std", spread<bk::std>}})
    tensor.def(name, quick(op), axis, rest, "ddof"_a = 0.0, keepdims, "With the divisor n - ddof.");
  tensor
      .def("cumsum", quick(running<cumulative_sum>), axis,
           "The running sum along an axis, or of the flattened tensor.")
      .def("cumprod", quick(running<cumulative_prod>), axis,
           "The running product along an axis, or of the flattened tensor.")
      .def("argsort", quick(+[](In x, int along) { return argsort(x, along); }), "axis"_a = -1,
           "The positions that put an axis in order.")
      .def("clip", quick(clip), optional_argument("min"), optional_argument("max"),
           "The elements limited to a range.")
      .def("round", quick(static_cast<Tensor (*)(In)>(round)), "The nearest integers.")
      .def("conj", quick(conj), "The complex conjugates.")
      .def("copy", quick(duplicate), "The same values in memory of their own.")
      .def("flatten", quick(flatten), "The elements in row-major order.")
      .def("ravel", quick(flatten), "The elements in row-major order.")
      .def("squeeze", quick(squeeze), axis, "A view without some axes of size 1, or all.")
      .def("swapaxes", quick(with_axes_swapped), "axis1"_a, "axis2"_a,
           "A view with two axes swapped.")
      .def(
          "transpose", [](In x, const nb::args& axes) { return permute_dims(x, axes_among(axes)); },
          "A view with the axes in this order, or reversed.")
      .def_prop_ro(
          "itemsize", [](In x) { return itemsize(x.dtype()); }, "The bytes in an element.")
      .def_prop_ro(
          "nbytes", [](In x) { return x.size() * itemsize(x.dtype()); },
          "The bytes in all the elements.")
      .def("__array_function__", [](nb::handle_t<Tensor> /*self*/, const nb::args& call) {
        return nb::module_::import_("bktensor._exchange").attr("call_numpy")(*call);
      });
}

}  // namespace bk::python
