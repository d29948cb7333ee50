// Products and sums of sparse matrices.

#include "bk/ops/creation.hpp"
#include "bk/ops/elementwise.hpp"
#include "bk/ops/index.hpp"
#include "bk/ops/rearrange.hpp"
#include "bk/ops/reduce.hpp"
#include "bk/ops/shape.hpp"
#include "ops/operands.hpp"
#include "ops/rules.hpp"
#include "ops/sparse_data.hpp"
#include "src/core/call.hpp"
#include "src/core/fail.hpp"

namespace bk {

using namespace detail;
using std::int64_t;

namespace {

/// Absent if the device declines.
Tensor by_device(const SparseMatrix& a, const Tensor& b, DType dtype) {
  const Pattern& pattern = pattern_of(a);
  // To real values, a complex column is two real ones.
  const DType value_dtype = is_complex(a.dtype()) ? dtype : real_dtype(dtype);
  const plugin::SparseProduct work{value_dtype, a.shape()[0], a.shape()[1], a.values().size(),
                                   b.shape(1) * (value_dtype == dtype ? 1 : 2)};
  return submit_call("sparse matmul", work, Fallback::kernels,
                     {pattern.row_starts, pattern.columns, dense(a.values(), value_dtype),
                      dense(b, dtype, &a.device())},
                     {{a.shape()[0], b.shape(1)}, dtype});
}

Tensor by_kernels(const SparseMatrix& a, const Tensor& b, DType dtype) {
  const Tensor places = matrix_transpose(a.indices());
  const Tensor terms = expand_dims(astype(a.values(), dtype), 1) * take(b, places[1]);
  return scatter_add(zeros_beside(terms, {a.shape()[0], b.shape(1)}), places[0], terms);
}

/// For y = A b, the gradient of b is A' g, and that of the entry (i, j) is row i of g dot row j of
/// b.
VjpRule vjp_rule_of(const SparseMatrix& a, const Tensor& b, int i) {
  if (i == 0) {
    return [places = matrix_transpose(a.indices()), b](const Tensor& g) {
      return sum(take(g, places[0]) * conj(take(b, places[1])), 1);
    };
  }
  return [a](const Tensor& g) {
    const SparseMatrix transposed = matrix_transpose(a);
    return matmul(transposed.with_values(conj(transposed.values())), g);
  };
}

Tensor product_transformed(const SparseMatrix& a, const Tensor& b, DType dtype) {
  // The very matrix, where it can be, since it keeps its transpose.
  const auto with = [a](const Tensor& values) {
    return &data_of(values) == &data_of(a.values()) ? a : a.with_values(values);
  };
  return transform("matmul", {a.values(), b},
                   {.run = [=](Inputs x) { return matmul(with(x[0]), x[1]); },
                    .batched =
                        [&](const Batch& x) {
                          if (!x.varies[0]) return matmul(a, x[1]);
                          // A device's product takes one list of values.
                          return wrapper_of(astype(by_kernels(a, b, widened(dtype)), dtype)).inner;
                        },
                    .derivative = [&](Inputs x, const Tensor&,
                                      int i) { return vjp_rule_of(with(x[0]), x[1], i); }});
}

/// `b` is a matrix.
Tensor times_matrix(const SparseMatrix& a, const Tensor& b) {
  const DType dtype = promote_types(a.dtype(), b.dtype());
  if (a.values().size() == 0 || b.size() == 0)
    return zeros({a.shape()[0], b.shape(1)}, dtype, a.device());
  if (is_transformed(a.values(), b)) return product_transformed(a, b, dtype);
  const Tensor product = is_inexact(dtype) ? by_device(a, b, widened(dtype)) : Tensor();
  return astype(product.has_value() ? product : by_kernels(a, b, widened(dtype)), dtype);
}

/// Applies `a` along one axis of `b`.
Tensor along_axis(const SparseMatrix& a, const Tensor& b, int axis) {
  common_device("matmul", &a.device(), data_of(b).device);
  const Tensor moved = moveaxis(b, axis, 0);
  Shape shape = moved.shape();
  const Tensor product =
      times_matrix(a, reshape(moved, {shape[0], element_count(shape, ~axis_bit(0))}));
  shape[0] = a.shape()[0];
  return moveaxis(reshape(product, shape), 0, axis);
}

template <class A, class B>
void require_match(bool inner_sizes_agree, const A& a, const B& b) {
  if (!inner_sizes_agree)
    fail<ValueError>("matmul: inner sizes differ: {} @ {}", describe(a), describe(b));
}

}  // namespace

Tensor matmul(const SparseMatrix& a, const Tensor& b) {
  const int axis = b.ndim() == 1 ? -1 : -2;
  require_match(b.ndim() > 0 && b.shape(axis) == a.shape()[1], a, b);
  return along_axis(a, b, axis);
}

Tensor matmul(const Tensor& a, const SparseMatrix& b) {
  require_match(a.ndim() > 0 && a.shape(-1) == b.shape()[0], a, b);
  return along_axis(matrix_transpose(b), a, -1);
}

SparseMatrix matmul(const SparseMatrix& a, const SparseMatrix& b) {
  require_match(a.shape()[1] == b.shape()[0], a, b);
  Device& device = *common_device("matmul", &a.device(), &b.device());
  const std::vector<int64_t> left = pattern_of(a).places();
  const std::vector<int64_t> starts = pattern_of(b).row_starts.to_vector<int64_t>();
  const std::vector<std::int32_t> columns = pattern_of(b).columns.to_vector<std::int32_t>();
  const Shape shape{a.shape()[0], b.shape()[1]};

  // There may be far more terms than results, so they are summed a block of rows at a time.
  constexpr std::size_t terms_in_a_block = std::size_t{1} << 18;
  std::vector<int64_t> result_places;
  std::vector<Tensor> result_values{zeros({0}, promote_types(a.dtype(), b.dtype()), device)};
  for (int64_t i = 0; i < a.values().size();) {
    const int64_t first_row = left[2 * i];
    std::vector<int64_t> places;
    std::vector<int64_t> from_a;
    std::vector<int64_t> from_b;
    do {
      for (int64_t j = starts[left[2 * i + 1]]; j < starts[left[2 * i + 1] + 1]; ++j) {
        places.insert(places.end(), {left[2 * i] - first_row, columns[j]});
        from_a.push_back(i);
        from_b.push_back(j);
      }
    } while (++i < a.values().size() &&
             (from_a.size() < terms_in_a_block || left[2 * i] == left[2 * i - 2]));

    const Tensor terms =
        take(a.values(), asarray(from_a, device)) * take(b.values(), asarray(from_b, device));
    const SparseMatrix block =
        from_places(places, terms, {left[2 * i - 2] - first_row + 1, shape[1]});
    result_values.push_back(block.values());
    places = pattern_of(block).places();
    for (std::size_t at = 0; at < places.size(); at += 2)
      result_places.insert(result_places.end(), {places[at] + first_row, places[at + 1]});
    constexpr std::size_t bytes_for_each_coordinate = 50;
    if (result_places.size() > host_device().info().memory_bytes / bytes_for_each_coordinate) {
      fail<MemoryError>("matmul: {} @ {} has too many entries for the host's memory", describe(a),
                        describe(b));
    }
  }
  return from_places(result_places, concat(result_values), shape);
}

SparseMatrix add(const SparseMatrix& a, const SparseMatrix& b) {
  if (a.shape() != b.shape())
    fail<ValueError>("add: the shapes differ: {} and {}", describe(a), describe(b));
  common_device("add", &a.device(), &b.device());
  std::vector<int64_t> places = pattern_of(a).places();
  const std::vector<int64_t> more = pattern_of(b).places();
  places.insert(places.end(), more.begin(), more.end());
  return from_places(places, concat({a.values(), b.values()}), a.shape());
}

}  // namespace bk
