#include <algorithm>
#include <future>

#include "src/conformance/cases.hpp"

namespace bk::conformance {
namespace {

constexpr std::array<std::int16_t, 6> host_values{3, -1, 4, -1, 5, -9};

Tensor host_tensor(DType dtype) {
  return astype(asarray(host_values, open_device({.backend = "reference"})), dtype);
}

/// Two draws in a row, which must differ.
Tensor two_draws(Tensor (*draw)(const Backend&, const Shape&), const Backend& b,
                 const Tensor& like) {
  return stack({draw(b, like.shape()), draw(b, like.shape())});
}

Tensor uniform_draw(const Backend& b, const Shape& shape) { return b.bk_random_uniform(shape); }
Tensor normal_draw(const Backend& b, const Shape& shape) { return b.bk_random_normal(shape); }

/// Seeding is an error under `compile`, so a thread of its own, which is not tracing, does the
/// work.
Tensor draw_after_seeding(const Backend& b, const Shape& shape) {
  return std::async(std::launch::async,
                    [&] {
                      b.bk_random_uniform({3});
                      b.bk_random_seed(2024);
                      return b.bk_random_uniform(shape);
                    })
      .get();
}

bool names_own_device(const Backend& b) {
  const std::string& id = info(b).id;
  const std::string number = id.substr(id.find(':'));
  return std::ranges::any_of(b.gpulist(),
                             [&](const std::string& name) { return name.ends_with(number); });
}

}  // namespace

Cases conversion_cases() {
  using enum Accuracy;
  return {
      {"bk_cast.float32", every_dtype, one_tensor, exact,
       BK_ACTION(Backend(b.device(), float32).bk_cast(x[0])), TransformChecks::vmap_only},
      {"bk_cast.float64", every_dtype, one_tensor, exact,
       BK_ACTION(Backend(b.device(), float64).bk_cast(x[0]))},
      {"bk_constant", every_dtype, one_tensor, exact, BK_ACTION(b.bk_constant(x[0])),
       TransformChecks::blocked},
      {"bk_variable", every_dtype, one_tensor, exact, BK_ACTION(b.bk_variable(x[0]))},
      {"bk_assign", every_dtype, two_tensors, exact, BK_ACTION(b.bk_assign(x[0], x[1]))},
  };
}

Cases creation_cases() {
  using enum Accuracy;
  Cases cases{
      {"asarray", only(int16), one_tensor, exact, BK_ACTION(asarray(host_values, {2, 3}, b))},
      {"from_bytes", only(int16), one_tensor, exact,
       BK_ACTION(from_bytes(std::as_bytes(std::span(host_values)), {3, -1}, int16, b))},
      {"wrap", only(int16), one_tensor, exact,
       BK_ACTION(wrap(std::span(host_values), {2, 3}, b) * 2)},
      {"wrap_bytes", only(int16), one_tensor, exact,
       BK_ACTION(wrap_bytes(std::as_bytes(std::span(host_values)), {6}, int16, b) * 2)},
      {"full", every_dtype, one_tensor, exact, BK_ACTION(full(x[0].shape(), 7, x[0].dtype(), b))},
      {"zeros", every_dtype, one_tensor, exact, BK_ACTION(zeros(x[0].shape(), x[0].dtype(), b))},
      {"ones", every_dtype, one_tensor, exact, BK_ACTION(ones(x[0].shape(), x[0].dtype(), b))},
      {"empty", every_dtype, one_tensor, exact,
       BK_ACTION(where(false, empty(x[0].shape(), x[0].dtype(), b), x[0]))},
      {"full_like", every_dtype, one_tensor, exact, BK_ACTION(full_like(x[0], 7))},
      {"zeros_like", every_dtype, one_tensor, exact, BK_ACTION(zeros_like(x[0]))},
      {"ones_like", every_dtype, one_tensor, exact, BK_ACTION(ones_like(x[0]))},
      {"arange", only(int64) | precisions, one_tensor, exact,
       BK_ACTION(arange(5, 5 - 3 * x[0].size(), -3, x[0].dtype(), b))},
      {"arange.fractional", floats, one_tensor, whole,
       BK_ACTION(arange(-0.5, 2.0, 0.3, x[0].dtype(), b))},
      {"linspace", floats | complexes, one_tensor, whole,
       BK_ACTION(linspace(-1, 2.5, x[0].size(), x[0].dtype(), b))},
      {"eye", every_dtype, one_cube, exact,
       BK_ACTION(eye(x[0].shape(1), x[0].shape(2), 1, x[0].dtype(), b))},

      {"bk_zeros", every_dtype, one_tensor, exact,
       BK_ACTION(b.bk_zeros(x[0].shape(), x[0].dtype()))},
      {"bk_ones", precisions, one_tensor, exact, BK_ACTION(b.bk_ones(x[0].shape()))},
      {"bk_empty", precisions, one_tensor, exact,
       BK_ACTION(where(false, b.bk_empty(x[0].shape()), 1))},
      {"bk_shape_tensor", precisions, one_tensor, exact,
       BK_ACTION(b.bk_shape_tensor(x[0].shape()))},
      {"bk_tensor", numbers, one_tensor, exact, BK_ACTION(b.bk_tensor(host_tensor(x[0].dtype())))},
      {"bk_cast.scalar", precisions, one_tensor, exact, BK_ACTION(b.bk_cast(0.1))},
      {"to_host", numbers, one_tensor, exact,
       BK_ACTION(asarray(
           b.to_host<std::complex<double>>(flip(b.bk_tensor(host_tensor(x[0].dtype())))), b))},
      {"bk_size", precisions, one_tensor, exact, BK_ACTION(b.bk_size(x[0]))},
      {"bk_len", precisions, one_tensor, exact, BK_ACTION(b.bk_len(x[0]) + b.bk_len(Tensor()))},
      {"bk_is_complex", every_dtype, one_tensor, exact, BK_ACTION(b.bk_is_complex(x[0]))},
      {"all_type", precisions, one_tensor, exact, BK_ACTION(b.all_type() == "float64")},
      {"all_bk_type", precisions, one_tensor, exact, BK_ACTION(b.bk_ones({}, b.all_bk_type()))},
      {"all_cbk_type", precisions, one_tensor, exact, BK_ACTION(b.bk_ones({}, b.all_cbk_type()))},
      {"ngpu", precisions, one_tensor, exact,
       BK_ACTION(b.ngpu() > 0 && b.ngpu() == std::ssize(b.gpulist()))},
      {"gpulist", precisions, one_tensor, exact, BK_ACTION(names_own_device(b))},
      {"bk_device", precisions, one_tensor, exact,
       BK_ACTION(b.bk_device(b.gpulist().front()).bk_ones({2}))},

      {"bk_random_uniform", precisions, one_tensor, exact,
       BK_ACTION(two_draws(uniform_draw, b, x[0]))},
      {"bk_random_normal", precisions, one_tensor, whole,
       BK_ACTION(two_draws(normal_draw, b, x[0]))},
      {"bk_random_seed", precisions, one_tensor, exact,
       BK_ACTION(draw_after_seeding(b, x[0].shape()))},
      {"uniform", precisions, one_tensor, exact,
       BK_ACTION(RandomStream(7).uniform(x[0].shape(), x[0].dtype(), b))},
      {"normal", precisions, one_tensor, whole,
       BK_ACTION(RandomStream(7).normal(x[0].shape(), x[0].dtype(), b))},
  };
  for (Case& source : cases) source.under = TransformChecks::neither;
  return cases;
}

}  // namespace bk::conformance
