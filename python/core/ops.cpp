// Making tensors, reductions, rearrangements and products, with the array API standard's
// signatures.

#include "calls.hpp"
#include "reductions.hpp"

namespace bk::python {
namespace {

using MaybeDType = std::optional<DType>;
using MaybeAxis = std::optional<int>;

void bind_creation(nb::module_& module) {
  const auto dtype = optional_argument("dtype"), device = optional_argument("device");
  const auto filled = [&](const char* name, Tensor (*make)(const Shape&, DType, Device&),
                          const char* doc) {
    module.def(
        name,
        [make](const Sizes& shape, MaybeDType type, DeviceArgument place) {
          return lifted(make)(shape, type.value_or(precision_of(place)), place);
        },
        "shape"_a, nb::kw_only(), dtype, device, doc);
  };
  filled("zeros", zeros, "A tensor of zeros, by default in the working precision.");
  filled("ones", ones, "A tensor of ones, by default in the working precision.");
  filled("empty", empty, "A tensor whose values are unspecified.");
  module.def("_full", lifted(+[](const Shape& shape, In value, DType type, Device& place) {
               return full(shape, value.to(place), type, place);
             }));
  module.def("_arange", lifted(+[](In start, In stop, In step, DType type, Device& place) {
               return arange(start, stop, step, type, place);
             }));
  nb::class_<RandomStream>(module, "_RandomStream")
      .def(nb::init<std::uint64_t>())
      .def("seed", &RandomStream::seed)
      .def("uniform", lifted(&RandomStream::uniform))
      .def("normal", lifted(&RandomStream::normal));
  module.def("_linspace", lifted(linspace));
  module.def(
      "eye",
      [](int64_t rows, std::optional<int64_t> columns, const AnyInteger& k, MaybeDType type,
         DeviceArgument place) {
        return lifted(static_cast<Tensor (*)(int64_t, int64_t, int64_t, DType, Device&)>(eye))(
            rows, columns.value_or(rows), k.clamped, type.value_or(precision_of(place)), place);
      },
      "n_rows"_a, optional_argument("n_cols"), nb::kw_only(), "k"_a = 0, dtype, device,
      "Ones on the diagonal where column - row is k, and zeros elsewhere.");
}

template <Tensor (*op)(In, const Axes&, const VarianceOptions&)>
Tensor spread_in(In x, const Axes& axes, MaybeDType dtype, double ddof, bool keepdims) {
  return spread<op>(dtype ? astype(x, *dtype) : x, axes, ddof, keepdims);
}

/// The standard lets the axis go unsaid only where there is one.
int sole_axis(In x, MaybeAxis axis) {
  if (!axis && x.ndim() > 1) throw ValueError("an axis is needed for " + describe(x));
  return axis.value_or(0);
}

template <Tensor (*op)(In, int), int identity>
Tensor accumulated(In x, MaybeAxis given, MaybeDType dtype, bool include_initial) {
  const int axis = sole_axis(x, given);
  Tensor totals = dtype ? astype(op(astype(x, *dtype), axis), *dtype) : op(x, axis);
  if (!include_initial) return totals;
  std::vector<Padding> widths(x.ndim());
  widths[axis < 0 ? axis + x.ndim() : axis].before = 1;
  return pad(totals, widths, astype(identity, totals.dtype()));
}

template <Tensor (*op)(In, int, const SortOptions&)>
Tensor ordered(In x, int axis, bool descending, bool /*stable*/) {
  return op(x, axis, {.descending = descending});
}

std::pair<Tensor, Tensor> top_elements(In x, int64_t k, int axis, bool largest) {
  const auto [values, indices] = top_k(x, k, axis, {.largest = largest});
  return {values, indices};
}

/// The standard lacks these, so they have NumPy's arguments.
void bind_nan_reductions(nb::module_& module) {
  const auto x = nb::arg();
  const auto axis = optional_argument("axis"), dtype = optional_argument("dtype");
  const auto keepdims = "keepdims"_a = false;
  const nb::kw_only rest;
  module.def("nansum", quick(totalled<nansum>), x, axis, dtype, rest, keepdims,
             "As sum, passing over NaN.");
  module.def("nanmin", quick(reduced<nanmin>), x, axis, rest, keepdims,
             "As min, passing over NaN.");
  module.def("nanmax", quick(reduced<nanmax>), x, axis, rest, keepdims,
             "As max, passing over NaN.");
  module.def("nanmean", quick(+[](In v, const Axes& axes, MaybeDType type, bool keeps) {
               return nanmean(type ? astype(v, *type) : v, axes, {keeps});
             }),
             x, axis, dtype, rest, keepdims, "As mean, passing over NaN.");
  module.def("nanvar", quick(spread_in<nanvar>), x, axis, dtype, rest, "ddof"_a = 0.0, keepdims,
             "As var, passing over NaN.");
  module.def("nanstd", quick(spread_in<nanstd>), x, axis, dtype, rest, "ddof"_a = 0.0, keepdims,
             "As std, passing over NaN.");
}

void bind_reductions(nb::module_& module) {
  const auto x = nb::arg();
  const auto axis = optional_argument("axis"), dtype = optional_argument("dtype");
  const auto keepdims = "keepdims"_a = false;
  const nb::kw_only rest;
  const auto reduction = [&](const char* name, Tensor (*op)(In, const Axes&, bool),
                             const char* doc) {
    module.def(name, quick(op), x, rest, axis, keepdims, doc);
  };
  reduction("mean", reduced<mean>, "The mean over some axes, or all.");
  reduction("min", reduced<min>, "The least over some axes, or all. NaN propagates.");
  reduction("max", reduced<max>, "The greatest over some axes, or all. NaN propagates.");
  reduction("argmin", reduced<argmin>,
            "The position of the first NaN, or else of the first least element.");
  reduction("argmax", reduced<argmax>,
            "The position of the first NaN, or else of the first greatest element.");
  reduction("any", reduced<any>, "Whether any element is true.");
  reduction("all", reduced<all>, "Whether all elements are true.");
  reduction("logsumexp", reduced<logsumexp>, "log(sum(exp(x))), without overflow.");
  module.def("sum", quick(totalled<sum>), x, rest, axis, dtype, keepdims,
             "The sum over some axes, or all. Integers widen to 64 bits.");
  module.def("prod", quick(totalled<prod>), x, rest, axis, dtype, keepdims,
             "The product over some axes, or all. Integers widen to 64 bits.");
  module.def("var", quick(spread<var>), x, rest, axis, "correction"_a = 0.0, keepdims,
             "The variance, with the divisor n - correction.");
  module.def("std", quick(spread<bk::std>), x, rest, axis, "correction"_a = 0.0, keepdims,
             "The standard deviation, with the divisor n - correction.");
  module.def("softmax", quick(softmax), x, rest, "axis"_a.none() = -1,
             "exp(x) over its sum, without overflow.");
  module.def("log_softmax", quick(log_softmax), x, rest, "axis"_a.none() = -1,
             "log(softmax(x)), accurate where softmax underflows to 0 or rounds to 1.");
  module.def("cumulative_sum", quick(accumulated<cumulative_sum, 0>), x, rest, axis, dtype,
             "include_initial"_a = false, "The running sum along an axis.");
  module.def("cumulative_prod", quick(accumulated<cumulative_prod, 1>), x, rest, axis, dtype,
             "include_initial"_a = false, "The running product along an axis.");
  module.def("cumulative_min",
             quick(+[](In v, MaybeAxis along) { return cumulative_min(v, sole_axis(v, along)); }),
             x, rest, axis, "The least so far along an axis.");
  module.def("cumulative_max",
             quick(+[](In v, MaybeAxis along) { return cumulative_max(v, sole_axis(v, along)); }),
             x, rest, axis, "The greatest so far along an axis.");
  module.def("sort", quick(ordered<sort>), x, rest, "axis"_a = -1, "descending"_a = false,
             "stable"_a = true,
             "The elements in order, with NaN as the greatest. It is always stable.");
  module.def("argsort", quick(ordered<argsort>), x, rest, "axis"_a = -1, "descending"_a = false,
             "stable"_a = true, "The positions that sort takes its elements from.");
  module.def("top_k", quick(top_elements), x, "k"_a, rest, "axis"_a = -1, "largest"_a = true,
             "The k greatest elements along an axis, or the least, in order, and their positions.");
}

Tensor concatenated(const Tensors& parts, MaybeAxis axis) {
  if (axis) return concat(parts, *axis);
  Tensors flat;
  for (const Tensor& part : parts) flat.push_back(flatten(part));
  return concat(flat);
}

Tensor rolled(In x, const Shape& shifts, const Axes& axes) {
  const std::vector<int> list = axes.list().value_or(std::vector{0});
  if (shifts.size() != 1 && shifts.size() != std::ssize(list))
    throw ValueError("roll: the shifts and the axes differ in number");
  Tensor y = axes.list() ? x : flatten(x);
  for (int i = 0; i < std::ssize(list); ++i)
    y = roll(y, shifts[shifts.size() == 1 ? 0 : i], list[i]);
  return reshape(y, x.shape());
}

Tensor repeated(In x, In counts, MaybeAxis axis) {
  if (!is_integer(counts.dtype()) || counts.ndim() > 1)
    throw TypeError("repeat: the counts must be an integer or a list of them, and not " +
                    describe(counts));
  const Tensor source = axis ? x : flatten(x);
  return counts.size() == 1 ? repeat(source, counts.item<int64_t>(), axis.value_or(0))
                            : repeat(source, counts.to_vector<int64_t>(), axis.value_or(0));
}

using Widths = std::vector<std::pair<int64_t, int64_t>>;

std::vector<Padding> paddings(const Widths& widths) {
  std::vector<Padding> list;
  for (const auto& [before, after] : widths) list.push_back({before, after});
  return list;
}

Boundary boundary_named(std::string_view mode) {
  constexpr std::array names{"constant", "edge", "reflect", "symmetric", "wrap"};
  const auto* found = std::ranges::find(names, mode);
  if (found == names.end())
    throw ValueError("the mode must be constant, edge, reflect, symmetric or wrap, and not " +
                     std::string(mode));
  return static_cast<Boundary>(found - names.begin());
}

Tensor padded(In x, const Widths& widths, std::string_view mode, In value) {
  return mode == "constant" ? pad(x, paddings(widths), value)
                            : pad(x, paddings(widths), boundary_named(mode));
}

Tensor correlated(In x, In w, const Widths& padding, std::string_view mode, const Shape& strides,
                  const Shape& dilation, int64_t groups) {
  return correlate(x, w, {paddings(padding), boundary_named(mode), strides, dilation, groups});
}

Tensor max_pooled(In x, const Shape& window, const Widths& padding, const Shape& strides,
                  const Shape& dilation, bool ceil_mode) {
  return max_pool(x, window, {paddings(padding), strides, dilation, ceil_mode});
}

Tensor average_pooled(In x, const Shape& window, const Widths& padding, const Shape& strides,
                      const Shape& dilation, bool ceil_mode, bool count_padding) {
  return average_pool(x, window, {paddings(padding), strides, dilation, ceil_mode, count_padding});
}

void bind_pooling(nb::module_& module) {
  const auto padding = "padding"_a = nb::tuple(), strides = "strides"_a = nb::tuple(),
             dilation = "dilation"_a = nb::tuple(), ceil_mode = "ceil_mode"_a = false;
  module.def(
      "max_pool", lifted(max_pooled), nb::arg(), "window"_a, nb::kw_only(), padding, strides,
      dilation, ceil_mode,
      "The greatest in each window of [N, spatial..., C]. The strides default to the window.");
  module.def("average_pool", lifted(average_pooled), nb::arg(), "window"_a, nb::kw_only(), padding,
             strides, dilation, ceil_mode, "count_padding"_a = false,
             "The mean of each window of [N, spatial..., C]. The strides default to the window.");
}

void bind_rearrangements(nb::module_& module) {
  const auto x = nb::arg();
  const auto axis = optional_argument("axis");
  const nb::kw_only rest;
  module.def("reshape", quick(+[](In v, const Shape& shape, std::optional<bool> copy) {
               return reshape(copy == true ? duplicate(v) : v, shape);
             }),
             x, "shape"_a, rest, optional_argument("copy"),
             "The same elements in another shape. One size may be -1.");
  module.def("permute_dims", quick(permute_dims), x, "axes"_a, "A view whose axis i is axes[i].");
  module.def("matrix_transpose", quick(static_cast<Tensor (*)(In)>(matrix_transpose)),
             "A view with the last two axes swapped.");
  module.def("expand_dims", quick(expand_dims), x, "axis"_a = 0,
             "A view with a new axis of size 1.");
  module.def("squeeze", quick(squeeze), x, axis, "A view without some axes of size 1, or all.");
  module.def("broadcast_to", quick(broadcast_to), x, "shape"_a,
             "A view that repeats the elements to fill a shape.");
  module.def("flip", quick(flip), x, rest, axis, "A view reversed along some axes, or all.");
  module.def("diagonal", quick(diagonal), x, rest, "axis1"_a = -2, "axis2"_a = -1,
             "A view of the elements with equal positions on two axes.");
  module.def("diag", lifted(diag), x, "k"_a = 0,
             "The matrix with a vector on diagonal k, or that diagonal of a matrix.");
  module.def("sliding_window", quick(+[](In v, int64_t size, int along, int64_t step) {
               return sliding_window(v, size, along, {step});
             }),
             x, "size"_a, "axis"_a = -1, rest, "step"_a = 1,
             "A view of each run of neighbours along an axis, as a new last axis.");
  module.def("concat", quick(concatenated), x, rest, "axis"_a.none() = 0,
             "The tensors joined along an axis, or flattened and joined.");
  module.def("stack", quick(stack), x, rest, "axis"_a = 0, "The tensors joined along a new axis.");
  module.def("roll", quick(rolled), x, "shift"_a, rest, axis, "The elements shifted in a circle.");
  module.def("tile", lifted(tile), "Copies of the whole, so many along each axis.");
  module.def("repeat", lifted(repeated), x, x, rest, axis,
             "Each element repeated, by one count or by its own.");
  module.def("pad", lifted(padded), x, "pad_width"_a, "mode"_a = "constant", rest,
             "constant_values"_a = 0, "NumPy's pad, with a pair of widths for each axis.");
  module.def("take", lifted(+[](In v, In indices, MaybeAxis along) {
               return take(along ? v : flatten(v), indices, along.value_or(0));
             }),
             x, x, rest, axis,
             "The elements at some positions of an axis, or of the flattened tensor.");
  module.def("take_along_axis", quick(take_along_axis), x, x, rest, "axis"_a = -1,
             "For each lane along an axis, the elements at its own positions.");
  module.def(
      "dynamic_slice", lifted(dynamic_slice), x, "start_indices"_a, "slice_sizes"_a,
      "The block that begins at scalars that may be traced, moved back within x if need be.");
  module.def("dynamic_update_slice", lifted(dynamic_update_slice), x, "update"_a, "start_indices"_a,
             "A copy with such a block replaced.");
  module.def("scatter", quick(static_cast<Tensor (*)(In, In, In, int)>(scatter)), x, "indices"_a,
             "updates"_a, rest, "axis"_a = 0,
             "A copy with new values where take would read. The last of repeated indices wins.");
  module.def("scatter_add", quick(static_cast<Tensor (*)(In, In, In, int)>(scatter_add)), x,
             "indices"_a, "updates"_a, rest, "axis"_a = 0,
             "A copy with values added where take would read.");
  module.def(
      "slice_update",
      [](const Operand& base, nb::handle index, const Operand& values) {
        return quick(slice_update)(base, slices_of(index), values);
      },
      x, "slices"_a, "values"_a, "A copy with x[slices] replaced.");
  module.def("resize_linear", lifted(resize_linear), x, "size"_a, rest, "axis"_a = -1,
             "An axis interpolated to a new size, with half-pixel centres.");
  module.def(
      "matmul", [](const Operand& a, const Operand& b) { return product_of(a, b); },
      "The matrix product. One operand may be sparse.");
  module.def("outer", lifted(outer),
             "The product of each element of one tensor with each of another, as a matrix.");
  module.def(
      "einsum",
      [](std::string_view subscripts, const nb::args& operands) {
        return lifted(einsum)(subscripts, nb::cast<std::vector<Operand>>(operands));
      },
      "subscripts"_a, "operands"_a, "NumPy's einsum.");
  module.def("correlate", lifted(correlated), x, x, rest, "padding"_a = nb::tuple(),
             "mode"_a = "constant", "strides"_a = nb::tuple(), "dilation"_a = nb::tuple(),
             "groups"_a = 1,
             "The cross-correlation of [N, spatial..., Ci] with [kernel..., Ci / groups, Co].");
}

/// _standard.py wraps these, to give their operands the array API standard's dtypes and defaults.
void bind_wrapped(nb::module_& module) {
  module.def("_tril", quick(tril));
  module.def("_triu", quick(triu));
  module.def("_meshgrid", quick(+[](const Tensors& vectors, bool cartesian) {
               return meshgrid(vectors, cartesian ? GridIndexing::xy : GridIndexing::ij);
             }));
  module.def("_diff", quick(+[](In x, int axis, int64_t n, In prepend, In append) {
               return diff(x, axis, {.n = n, .prepend = prepend, .append = append});
             }),
             nb::arg(), "axis"_a, "n"_a, optional_argument("prepend"), optional_argument("append"));
  module.def("_vecdot", quick(vecdot));
  module.def("_tensordot",
             lifted(static_cast<Tensor (*)(In, In, const Axes&, const Axes&)>(tensordot)));
}

}  // namespace

void bind_ops(nb::module_& module) {
  bind_creation(module);
  bind_reductions(module);
  bind_nan_reductions(module);
  bind_pooling(module);
  bind_rearrangements(module);
  bind_wrapped(module);
}

}  // namespace bk::python
