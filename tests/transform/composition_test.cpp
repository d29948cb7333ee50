// What conformance leaves out, on its cases: narrow dtypes, views, and grad and vmap together.

#include "src/conformance/cases.hpp"
#include "tests/support.hpp"

namespace bk::test {
namespace {

using conformance::Case;
using conformance::Form;

/// Calls `check` with the loss of each differentiable case by its first operand, and that operand.
void for_each_loss(std::initializer_list<DType> dtypes, Form form,
                   const std::function<void(const mcmc::Function&, const Tensor&)>& check) {
  const Backend backend(tuned_backends().front() == "cpu" ? "cpu" : "reference", float64);
  for (const Case& source : conformance::all_cases()) {
    for (const DType dtype : dtypes) {
      if (source.under != conformance::TransformChecks::both ||
          (source.dtypes & conformance::only(dtype)) == 0)
        continue;
      SCOPED_TRACE(source.name + " in " + std::string(name(dtype)));
      conformance::Operands make(backend, dtype, form, 3);
      const Tensors operands = source.operands(make);
      check(
          [&](const Tensor& x) {
            Tensors all = operands;
            all[0] = x;
            return sum(abs_squared(source.run(backend, all) + 0.25));
          },
          operands[0]);
    }
  }
}

void expect_close(const Tensor& found, const Tensor& expected, double tolerance) {
  ASSERT_EQ(found.shape(), expected.shape());
  if (expected.size() == 0) return;
  const Tensor finite = isfinite(expected);
  const double scale = max(abs(where(finite, expected, 1))).item<double>();
  EXPECT_LE(max(abs(where(finite, found - expected, 0))).item<double>(),
            tolerance * std::max(scale, 1.0));
}

TEST(Composition, GradAndVmapCommuteOnEveryCase) {
  for_each_loss(
      {float64, complex128}, Form::transposed, [](const mcmc::Function& loss, const Tensor& x) {
        const Tensor batch = stack({x, flip(x)}),
                     expected = stack({grad(loss)(x), grad(loss)(flip(x))});
        const double tolerance = real_dtype(x.dtype()) == float64 ? 1e-12 : 1e-5;
        expect_close(vmap(grad(loss))(batch), expected, tolerance);
        expect_close(
            compile(grad([&](const Tensor& rows) { return sum(vmap(loss)(rows)); }))(batch),
            expected, tolerance);
      });
}

// A body is kept as its ops, which are applied again after the op's own call has returned.
TEST(Composition, EveryCaseCanBeTheBodyOfALoop) {
  for_each_loss({float64}, Form::transposed, [](const mcmc::Function& loss, const Tensor& x) {
    const auto total = [&](const Tensor& rows) {
      const auto step = [&](const Tensor& sum, const Tensor& row) {
        return std::pair(sum + loss(row), std::tuple());
      };
      return scan(step, 0.0, rows).first;
    };
    const Tensor batch = stack({x, flip(x)}),
                 expected = stack({grad(loss)(x), grad(loss)(flip(x))});
    expect_close(compile(grad(total))(batch), expected, 1e-12);
    expect_close(vmap(grad(total))(expand_dims(batch, 1)), expand_dims(expected, 1), 1e-12);
  });
}

TEST(Composition, SinglePrecisionGradientsAreNearDoubleOnes) {
  for_each_loss(
      {float32, complex64}, Form::offset, [](const mcmc::Function& loss, const Tensor& x) {
        const Tensor narrow = grad(loss)(x);
        EXPECT_EQ(narrow.dtype(), x.dtype());
        expect_close(narrow, grad(loss)(astype(x, promote_types(x.dtype(), float64))), 1e-4);
      });
}

TEST(Composition, EveryCaseHasAGradientOfOneElementAndOfNone) {
  for (const Form form : {Form::scalar, Form::empty}) {
    for_each_loss({float16, complex128}, form, [](const mcmc::Function& loss, const Tensor& x) {
      try {
        loss(x);
      } catch (const ValueError&) {
        return;
      }
      EXPECT_EQ(describe(grad(loss)(x)), describe(x));
      const Tensor none = slice_axis(expand_dims(x), 0, {0, 0});
      EXPECT_EQ(describe(vmap(grad(loss))(none)), describe(none));
    });
  }
}

}  // namespace
}  // namespace bk::test
