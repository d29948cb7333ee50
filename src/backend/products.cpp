// The methods for products, transforms and convolutions.

#include <algorithm>

#include "bk/backend.hpp"
#include "bk/ops/correlate.hpp"
#include "bk/ops/fft.hpp"
#include "bk/ops/matmul.hpp"
#include "bk/ops/shape.hpp"
#include "src/core/fail.hpp"

namespace bk {
namespace {

using detail::fail;

void check_layouts(std::string_view method, int rank, const Tensor& x, const Tensor& w) {
  if (x.ndim() == rank + 2 && w.ndim() == rank + 2 && x.shape(-1) == w.shape(-2)) return;
  fail<ValueError>("{}: the shapes must be {}, not {} and {}", method,
                   rank == 1 ? "[N, L, Ci] and [K, Ci, Co]" : "[N, H, W, Ci] and [kh, kw, Ci, Co]",
                   describe(x), describe(w));
}

Tensor convolve(std::string_view method, int rank, const Tensor& x, const Tensor& w,
                const Shape& strides, std::string_view padding) {
  check_layouts(method, rank, x, w);
  if (strides.size() != rank + 2 || strides[0] != 1 || strides.back() != 1) {
    fail<ValueError>(
        "{}: the strides must be {} numbers, of which the first and last are 1, not {}", method,
        rank + 2, to_string(strides));
  }
  std::string mode(padding);
  std::ranges::transform(mode, mode.begin(), [](unsigned char c) { return std::toupper(c); });
  if (mode != "SAME" && mode != "VALID")
    fail<ValueError>("{}: the padding \"{}\" is not SAME or VALID", method, padding);

  CorrelateOptions options{.boundary = Boundary::symmetric};
  std::vector<int> spatial;
  for (int axis = 0; axis < rank; ++axis) {
    if (mode == "SAME") options.padding.push_back({w.shape(axis) / 2, (w.shape(axis) - 1) / 2});
    options.strides.push_back(strides[axis + 1]);
    spatial.push_back(axis);
  }
  return correlate(x, flip(w, spatial), options);
}

}  // namespace

Tensor Backend::bk_matmul(const Tensor& a, const Tensor& b) const {
  return matmul(own("bk_matmul", a), own("bk_matmul", b));
}

SparseMatrix Backend::bk_SparseTensor(const Tensor& indices, const Tensor& values,
                                      const Shape& dense_shape) const {
  return {own("bk_SparseTensor", indices), own("bk_SparseTensor", values), dense_shape};
}

Tensor Backend::bk_sparse_dense_matmul(const SparseMatrix& a, const Tensor& b) const {
  return matmul(a, own("bk_sparse_dense_matmul", b));
}

Tensor Backend::bk_sparse_dense_matmul(const Tensor& a, const SparseMatrix& b) const {
  return matmul(own("bk_sparse_dense_matmul", a), b);
}

Tensor Backend::bk_fft(const Tensor& x) const { return fft::fft(own("bk_fft", x)); }
Tensor Backend::bk_ifft(const Tensor& x) const { return fft::ifft(own("bk_ifft", x)); }
Tensor Backend::bk_rfft(const Tensor& x) const { return fft::rfft(own("bk_rfft", x)); }

Tensor Backend::bk_irfft(const Tensor& x, std::optional<std::int64_t> n) const {
  return fft::irfft(own("bk_irfft", x), {.length = n});
}

Tensor Backend::bk_fftn(const Tensor& x, const Axes& dim) const {
  return fft::fftn(own("bk_fftn", x), {.axes = dim});
}

Tensor Backend::bk_ifftn(const Tensor& x, const Axes& dim, std::string_view norm) const {
  constexpr std::array<std::string_view, 3> names{"backward", "ortho", "forward"};
  const auto* found = std::ranges::find(names, norm);
  if (found == names.end())
    fail<ValueError>("bk_ifftn: the norm \"{}\" is not backward, ortho or forward", norm);
  return fft::ifftn(own("bk_ifftn", x),
                    {.axes = dim, .norm = static_cast<fft::Norm>(found - names.begin())});
}

Tensor Backend::conv2d(const Tensor& x, const Tensor& w, const Shape& strides,
                       std::string_view padding) const {
  return convolve("conv2d", 2, own("conv2d", x), own("conv2d", w), strides, padding);
}

Tensor Backend::conv1d(const Tensor& x, const Tensor& w, const Shape& strides,
                       std::string_view padding) const {
  return convolve("conv1d", 1, own("conv1d", x), own("conv1d", w), strides, padding);
}

Tensor Backend::bk_conv1d(const Tensor& x, const Tensor& w) const {
  check_layouts("bk_conv1d", 1, x, w);
  return correlate(own("bk_conv1d", x), flip(own("bk_conv1d", w), 0),
                   {.padding = {{(w.shape(0) - 1) / 2, w.shape(0) / 2}}});
}

}  // namespace bk
