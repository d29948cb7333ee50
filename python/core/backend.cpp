// Backend and its vocabulary.

#include "calls.hpp"

namespace bk::python {
namespace {

using Self = const Backend&;
using Methods = nb::class_<Backend>;

void add_making(Methods& methods) {
  const auto x = "x"_a, shape = "shape"_a;
  methods
      .def("bk_zeros", lifted(&Backend::bk_zeros), shape, optional_argument("dtype"),
           "Zeros, by default in the working precision.")
      .def("bk_ones", lifted(&Backend::bk_ones), shape, optional_argument("dtype"),
           "Ones, by default in the working precision.")
      .def("bk_empty", lifted(&Backend::bk_empty), shape,
           "Unspecified values in the working precision.")
      .def("bk_shape_tensor", lifted(&Backend::bk_shape_tensor), shape,
           "Zeros in the working precision.")
      .def("bk_tensor", quick(&Backend::bk_tensor), x, "x on this backend, with its dtype.")
      .def("bk_cast", quick(&Backend::bk_cast), x,
           "x on this backend, in the working precision's real or complex dtype.")
      .def("bk_constant", quick(&Backend::bk_constant), x,
           "As bk_cast, but no gradient flows through it.")
      .def("bk_variable", quick(&Backend::bk_variable), x, "The same as bk_cast.")
      .def("bk_assign", quick(&Backend::bk_assign), x, "y"_a, "Gives y.")
      .def(
          "to_numpy",
          [](Self self, const Operand& given) {
            return nb::module_::import_("bktensor._exchange")
                .attr("to_numpy")(tensor_of(given.object, &self.device()), nb::none(), true);
          },
          x, "A contiguous copy as a NumPy array.")
      .def("bk_device", &Backend::bk_device, "name"_a,
           "A backend with these settings on 'CPU:0', 'GPU:0' or 'cuda:0'.")
      .def("bk_random_seed", &Backend::bk_random_seed, "n"_a, "Starts the random stream again.")
      .def("bk_random_uniform", lifted(&Backend::bk_random_uniform), shape, "Draws in [0, 1).")
      .def("bk_random_normal", lifted(&Backend::bk_random_normal), shape,
           "Draws with mean 0 and variance 1.")
      .def("bk_size", quick(&Backend::bk_size), x, "The number of elements.")
      .def("bk_len", quick(&Backend::bk_len), "x"_a.none(),
           "The number of elements, or 0 for None.")
      .def("bk_is_complex", quick(&Backend::bk_is_complex), x, "Whether the dtype is complex.");
}

void add_elementwise(Methods& methods) {
  const auto unary = [&](const char* name, Tensor (Backend::*method)(In) const, const char* doc) {
    methods.def(name, quick(method), "x"_a, doc);
  };
  unary("bk_abs", &Backend::bk_abs, "The absolute value.");
  unary("bk_exp", &Backend::bk_exp, "The exponential.");
  unary("bk_log", &Backend::bk_log, "The natural logarithm.");
  unary("bk_sin", &Backend::bk_sin, "The sine.");
  unary("bk_cos", &Backend::bk_cos, "The cosine.");
  unary("bk_tanh", &Backend::bk_tanh, "The hyperbolic tangent.");
  unary("bk_square", &Backend::bk_square, "x * x.");
  unary("bk_square_comp", &Backend::bk_square_comp, "x * x.");
  unary("bk_sqrt", &Backend::bk_sqrt, "sqrt(abs(x)), which is always real.");
  unary("bk_L1", &Backend::bk_L1, "sign(x) * sqrt(abs(x)), for each part on its own.");
  unary("bk_relu", &Backend::bk_relu, "0 in place of each negative part.");
  unary("bk_real", &Backend::bk_real, "The real part.");
  unary("bk_imag", &Backend::bk_imag, "The imaginary part.");
  unary("bk_conjugate", &Backend::bk_conjugate, "The complex conjugate.");
  unary("bk_distcomp", &Backend::bk_distcomp, "abs(x) squared.");
  unary("bk_norm", &Backend::bk_norm, "abs(x) of each element.");
  unary("bk_min", &Backend::bk_min, "The least of all elements.");
  unary("bk_max", &Backend::bk_max, "The greatest of all elements.");
  unary("bk_argmin", &Backend::bk_argmin, "The row-major position of the least element.");
  unary("bk_argmax", &Backend::bk_argmax, "The row-major position of the greatest element.");
  unary("bk_flatten", &Backend::bk_flatten, "The elements in row-major order.");
  unary("bk_flattenR", &Backend::bk_flattenR,
        "All the real parts, and then all the imaginary parts.");
  methods.def("bk_arctan2", quick(&Backend::bk_arctan2), "a"_a, "b"_a, "NumPy's arctan2.")
      .def("bk_maximum", quick(&Backend::bk_maximum), "a"_a, "b"_a, "NumPy's maximum.")
      .def("bk_threshold", quick(&Backend::bk_threshold), "x"_a, "t"_a, "greater"_a = true,
           "x where it is greater than t, or else less, and 0 elsewhere.")
      .def("bk_clip_by_value", quick(&Backend::bk_clip_by_value), "x"_a, "low"_a.none(),
           "high"_a.none(), "NumPy's clip.")
      .def("bk_complex", quick(&Backend::bk_complex), "re"_a, "im"_a, "re + 1j * im.");
  const auto reduction = [&](const char* name, decltype(&Backend::bk_reduce_sum) method,
                             const char* doc) {
    methods.def(name, quick(method), "x"_a, optional_argument("axis"), doc);
  };
  reduction("bk_reduce_sum", &Backend::bk_reduce_sum, "The sum over some axes, or all.");
  reduction("bk_reduce_mean", &Backend::bk_reduce_mean, "The mean over some axes, or all.");
  reduction("bk_reduce_min", &Backend::bk_reduce_min, "The least over some axes, or all.");
  reduction("bk_reduce_max", &Backend::bk_reduce_max, "The greatest over some axes, or all.");
  reduction("bk_reduce_std", &Backend::bk_reduce_std,
            "The standard deviation, with the divisor n.");
}

std::vector<int64_t> counts_in(In n) {
  if (!is_integer(n.dtype()) || n.ndim() > 1)
    throw TypeError("n must be an integer or a list of them, and not " + describe(n));
  return n.to_vector<int64_t>();
}

void add_arranging(Methods& methods) {
  const auto x = "x"_a;
  const auto axis = "axis"_a = 0;
  methods
      .def("bk_reshape", quick(&Backend::bk_reshape), x, "shape"_a,
           "The same elements in another shape. One size may be -1.")
      .def("bk_expand_dims", quick(&Backend::bk_expand_dims), x, axis,
           "x with a new axis of size 1.")
      .def("bk_transpose", quick(&Backend::bk_transpose), x, optional_argument("axes"),
           "NumPy's transpose.")
      .def("bk_concat", quick(&Backend::bk_concat), "list"_a, axis, "NumPy's concatenate.")
      .def("bk_stack", quick(&Backend::bk_stack), "list"_a, axis, "NumPy's stack.")
      .def("bk_repeat", lifted(+[](Self self, In v, In n, int along) {
             return n.ndim() == 0 ? self.bk_repeat(v, counts_in(n)[0], along)
                                  : self.bk_repeat(v, counts_in(n), along);
           }),
           x, "n"_a, axis, "NumPy's repeat, with one count or one for each position.")
      .def("bk_tile", lifted(+[](Self self, In v, In n, int along) {
             return n.ndim() == 0 ? self.bk_tile(v, counts_in(n)[0], along)
                                  : self.bk_tile(v, Shape(counts_in(n)));
           }),
           x, "n"_a, axis, "n copies of the whole along an axis. With a list for n, NumPy's tile.")
      .def("bk_roll", quick(&Backend::bk_roll), x, "n"_a, axis, "NumPy's roll.")
      .def("bk_reverse", quick(&Backend::bk_reverse), x, "axis"_a.none() = 0, "NumPy's flip.")
      .def("bk_gather", lifted(nb::overload_cast<In, In, int>(&Backend::bk_gather, nb::const_)), x,
           "indices"_a, axis, "NumPy's take.")
      .def("bk_resize_image", lifted(&Backend::bk_resize_image), x, "shape"_a,
           "[N, H, W, C] to a new height and width: bilinear, with half-pixel centres.");
}

void add_products(Methods& methods) {
  const auto x = "x"_a, w = "w"_a;
  const auto product = [](Self self, const Operand& a, const Operand& b) {
    if (is_sparse(a.object) || is_sparse(b.object)) return product_of(a, b, &self.device());
    return quick(&Backend::bk_matmul)(self, a, b);
  };
  methods.def("bk_matmul", product, "a"_a, "b"_a, "NumPy's matmul.")
      .def("bk_SparseTensor", lifted(&Backend::bk_SparseTensor), "indices"_a, "values"_a,
           "dense_shape"_a, "A sparse matrix from [entries, 2] indices. Repeated ones add up.")
      .def("bk_sparse_dense_matmul", product, "a"_a, "b"_a,
           "The product of a sparse and a dense operand, in either order. SciPy's matrices serve "
           "too.")
      .def("bk_fft", lifted(&Backend::bk_fft), x, "The Fourier transform along the last axis.")
      .def("bk_ifft", lifted(&Backend::bk_ifft), x, "The inverse of bk_fft.")
      .def("bk_rfft", lifted(&Backend::bk_rfft), x, "The half spectrum of a real signal.")
      .def("bk_irfft", lifted(&Backend::bk_irfft), x, optional_argument("n"),
           "The inverse of bk_rfft. Give n for a signal of odd length.")
      .def("bk_fftn", lifted(&Backend::bk_fftn), x, optional_argument("dim"),
           "The Fourier transform along some axes, or all.")
      .def("bk_ifftn",
           lifted(+[](Self self, In v, const Axes& dim, std::optional<std::string_view> norm) {
             return self.bk_ifftn(v, dim, norm.value_or("backward"));
           }),
           x, optional_argument("dim"), "norm"_a.none() = "backward",
           "The inverse of bk_fftn. norm may be 'ortho' or 'forward'.")
      .def("conv2d", lifted(&Backend::conv2d), x, w, "strides"_a = nb::make_tuple(1, 1, 1, 1),
           "padding"_a = "SAME",
           "The convolution of [N, H, W, Ci] with [kh, kw, Ci, Co]. 'SAME' mirrors the image, and "
           "'VALID' pads nothing.")
      .def("conv1d", lifted(&Backend::conv1d), x, w, "strides"_a = nb::make_tuple(1, 1, 1),
           "padding"_a = "SAME", "The same for [N, L, Ci] and [K, Ci, Co].")
      .def("bk_conv1d", lifted(&Backend::bk_conv1d), x, w,
           "As conv1d, but it pads with zeros, and centres an even kernel one sample later.");
}

}  // namespace

void bind_backend(nb::module_& module) {
  Methods methods(module, "Backend", nb::is_final(),
                  "A device, a working precision and a random stream, with the bk_* vocabulary. "
                  "`backend` makes one.");
  methods
      .def_prop_ro(
          "device", [](Self self) { return DeviceObject{&self.device()}; },
          "Where its tensors live.")
      .def_prop_ro("all_type", &Backend::all_type, "The name of the working precision.")
      .def_prop_ro("all_bk_type", &Backend::all_bk_type, "The working precision's real dtype.")
      .def_prop_ro("all_cbk_type", &Backend::all_cbk_type, "The working precision's complex dtype.")
      .def_prop_ro("ngpu", &Backend::ngpu, "How many devices this backend has.")
      .def_prop_ro("gpulist", &Backend::gpulist, "Their names.")
      .def("__reduce__",
           [](Self self) { return by_call("_core", "backend", info(self).id, self.all_type()); })
      .def("__repr__", [](Self self) {
        return "Backend('" + info(self).id + "', " + std::string(self.all_type()) + ")";
      });
  add_making(methods);
  add_elementwise(methods);
  add_arranging(methods);
  add_products(methods);
  module.def(
      "backend",
      [](std::optional<std::string> name, nb::handle precision, std::optional<int> threads) {
        if (!precision.is_none() && !dtype_from(precision))
          throw ValueError("the precision must be float32 or float64, and not " +
                           std::string(nb::repr(precision).c_str()));
        return Backend(Settings{
            .backend = std::move(name), .precision = dtype_from(precision), .threads = threads});
      },
      optional_argument("name"), optional_argument("precision"), nb::kw_only(),
      optional_argument("threads"),
      "The backend 'cpu', 'reference', 'cuda:0' or 'auto'. What is None comes from the environment "
      "or the configuration file.");
}

}  // namespace bk::python
