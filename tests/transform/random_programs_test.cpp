// Seeded random programs must give the same results compiled, eager and on the reference backend.
// Values are integers that stay small, or wrap, so that any order of operations gives equal
// results.

#include <algorithm>
#include <random>

#include "src/conformance/comparison.hpp"
#include "tests/support.hpp"

namespace bk::test {
namespace {

using std::int64_t;

/// Builds one program by running it. The choices depend on the seed and on shapes alone.
class RandomProgram {
 public:
  RandomProgram(std::uint64_t seed, int64_t largest) : random_(seed), largest_(largest) {}

  Tensors operator()(const Tensors& arguments, const Tensor& scalar) && {
    values_ = arguments;
    values_.push_back(astype(scalar, arguments[0].dtype()));
    for (int64_t steps = 3 + below(25); steps > 0; --steps) {
      const Tensor next = step(pick());
      if (next.size() <= largest_ && next.ndim() <= 5)
        values_.push_back(astype(next, arguments[0].dtype()));
    }
    Tensors results{values_.back()};
    for (int64_t more = below(4); more > 0; --more)
      results.push_back(values_[below(std::ssize(values_))]);
    return results;
  }

  /// Arguments whose axes have a few sizes in common, so that they combine.
  Tensors arguments(DType dtype, Device& device) && {
    const std::vector<int64_t> long_sizes{1, 2, 17, 40, 300, 1100, 20000};
    std::array<int64_t, 3> sizes{};
    do {
      for (int64_t& size : sizes)
        size = largest_ > 5000 ? long_sizes[below(std::ssize(long_sizes))] : 1 + below(6);
    } while (sizes[0] * sizes[1] * sizes[2] > largest_);
    Tensors made;
    for (int count = 0; count < 3; ++count) {
      Shape shape;
      for (const int64_t size : sizes) {
        if (count == 0 || below(3) != 0) shape.push_back(size);
      }
      std::vector<int> elements(static_cast<std::size_t>(empty(shape, int8, device).size()));
      for (int& element : elements) element = static_cast<int>(below(7)) - 3;
      made.push_back(astype(asarray(elements, shape, device), dtype));
    }
    return made;
  }

 private:
  int64_t below(int64_t bound) {
    return static_cast<int64_t>(random_() % static_cast<std::uint64_t>(bound));
  }
  int axis_of(const Tensor& x) { return static_cast<int>(below(x.ndim())); }

  /// Recent values more often, which makes chains.
  Tensor pick() {
    return values_[std::ssize(values_) - 1 - below(below(2) == 0 ? 2 : std::ssize(values_))];
  }

  Tensor partner(const Tensor& x) {
    for (int attempt = 0; attempt < 8; ++attempt) {
      Tensor y = pick();
      bool fits = true;
      for (int axis = 1; axis <= std::min(x.ndim(), y.ndim()); ++axis)
        fits = fits && (x.shape(-axis) == y.shape(-axis) || y.shape(-axis) == 1);
      if (fits && y.ndim() <= x.ndim()) return y;
    }
    return x;
  }

  /// Keeps floats to small integers, whose sums and products are exact.
  static Tensor small(const Tensor& x) {
    if (is_integer(x.dtype())) return x;
    const auto part = [](const Tensor& y) { return y - round(y * 0.125) * 8; };
    return is_complex(x.dtype()) ? complex(part(real(x)), part(imag(x))) : part(x);
  }

  Tensor elementwise(const Tensor& x) {
    const Tensor y = partner(x);
    switch (below(7)) {
      case 0: return small(x + y);
      case 1: return small(y - x);
      case 2: return small(x * y);
      case 3: return where(real(x) > real(y), x, -y);
      case 4: return -x;
      case 5: return is_integer(x.dtype()) ? x * 3 + 1 : round(sqrt(abs(real(x))) * 2);
      default: return maximum(real(x), imag(y));
    }
  }

  Tensor reduction(const Tensor& x) {
    std::vector<int> axes;
    for (int axis = 0; axis < x.ndim(); ++axis) {
      if (below(2) == 0) axes.push_back(axis);
    }
    const bool keepdims = below(4) != 0;
    switch (below(4)) {
      case 0: return max(real(x), axes, {keepdims});
      case 1: return argmin(real(x), axes, {keepdims}) % 5;
      default: return small(sum(x, axes, {keepdims}));
    }
  }

  Tensor view(const Tensor& x) {
    const int axis = axis_of(x);
    const int64_t size = x.shape(axis);
    switch (below(7)) {
      case 0: return moveaxis(x, axis, axis_of(x));
      case 1: return flip(x, axis);
      case 2: return slice_axis(x, axis, {below(size), {}, 1 + below(2)});
      case 3: return reshape(x, {size, -1});
      case 4: return reshape(x, {-1, size});
      case 5: return x.ndim() > 1 ? diagonal(x) : expand_dims(x, 1);
      default: return repeat(x, 2, axis);
    }
  }

  Tensor rearrangement(const Tensor& x) {
    const int axis = axis_of(x);
    const int64_t size = x.shape(axis);
    const Tensor indices = (arange(size, int64, x.device()) * below(5) + 1) % size;
    switch (below(9)) {
      case 0: return take(x, indices, axis);
      case 1: return small(scatter_add(zeros_like(x), indices, x, axis));
      case 2: return scatter(-x, indices, x, axis);
      case 3: return take_along_axis(x, argmax(real(x), axis, {.keepdims = true}), axis);
      case 4: return concat({x, -x}, axis);
      case 5: return roll(x, below(size), axis);
      case 6: return slice_update(x, {{.step = 2}}, sum(x) == 0);
      case 7: return small(cumulative_sum(x, axis));
      default:
        return small(matmul(x, broadcast_to(flatten(x)[0], {x.shape(-1)}) +
                                   flatten(slice_axis(flatten(x), 0, {0, x.shape(-1)}))));
    }
  }

  Tensor step(const Tensor& x) {
    const int64_t kind = x.ndim() == 0 ? 0 : below(10);
    return kind < 4   ? elementwise(x)
           : kind < 6 ? reduction(x)
           : kind < 9 ? view(x)
                      : rearrangement(x);
  }

  std::mt19937_64 random_;
  int64_t largest_;
  Tensors values_;
};

void check_programs(const std::string& backend, std::uint64_t count, int64_t largest) {
  Device& reference = open_device({.backend = "reference"});
  Device& tuned = open_device({.backend = backend, .threads = 3});
  // gtest's --gtest_random_seed with --gtest_shuffle gives other programs.
  const auto first =
      GTEST_FLAG_GET(shuffle)
          ? count * static_cast<std::uint64_t>(testing::UnitTest::GetInstance()->random_seed())
          : 0;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    const DType dtype = std::array{int64, float64, float32, int16, complex128}[seed % 5];
    const auto arguments = [&](Device& device) {
      return RandomProgram(seed, largest).arguments(dtype, device);
    };
    const auto program = [&](const Tensors& x, const Tensor& scalar) {
      return RandomProgram(seed + 1, largest)(x, scalar);
    };
    const auto compiled = compile(program);
    const Tensors expected = program(arguments(reference), 2.0);
    int way = 0;
    for (const Tensors& results :
         {compiled(arguments(reference), 2.0), program(arguments(tuned), 2.0),
          compiled(arguments(tuned), 2.0)}) {
      for (std::size_t i = 0; i < expected.size(); ++i) {
        ASSERT_EQ(conformance::difference(results[i], expected[i], conformance::Accuracy::exact),
                  "")
            << "seed " << seed << ", way " << way << ", result " << i << '\n'
            << compiled.report(arguments(tuned), 2.0);
      }
      ++way;
    }
  }
}

using RandomPrograms = testing::TestWithParam<std::string>;

// Where each program is several new kernels to build, there are fewer.
TEST_P(RandomPrograms, AgreeOnSmallTensors) {
  const bool tiles = info(open_device({.backend = GetParam()})).capability.ends_with("tiles");
  check_programs(GetParam(), GetParam() == "cuda" ? 40 : tiles ? 3000 : 1000, 1000);
}
TEST_P(RandomPrograms, AgreeOnTensorsThatNeedTilesAndThreads) {
  check_programs(GetParam(), GetParam() == "cuda" ? 20 : 150, 100000);
}

INSTANTIATE_TEST_SUITE_P(, RandomPrograms, testing::ValuesIn(tuned_backends()),
                         [](const auto& backend) { return backend.param; });

}  // namespace
}  // namespace bk::test
