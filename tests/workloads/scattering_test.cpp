#include "bk/workloads/scattering.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "tests/support.hpp"

namespace bk::test {
namespace {

using namespace workloads;

BK_TEST_EVERY_WAY(Scatter);

/// The formulas as loops over the pixels of one image.
struct Field {
  Complex at(int y, int x) const { return pixels[y * width + x]; }

  static Field of(int height, int width, const std::function<Complex(int, int)>& pixel) {
    Field field{height, width, {}};
    for (int i = 0; i < height * width; ++i) field.pixels.push_back(pixel(i / width, i % width));
    return field;
  }
  Field map(const std::function<Complex(int, int)>& pixel) const {
    return of(height, width, pixel);
  }
  Field times_conjugate(const Field& other) const {
    return map([&](int y, int x) { return at(y, x) * std::conj(other.at(y, x)); });
  }
  Field half() const {
    return of(height / 2, width / 2, [&](int y, int x) {
      return (at(2 * y, 2 * x) + at(2 * y + 1, 2 * x) + at(2 * y, 2 * x + 1) +
              at(2 * y + 1, 2 * x + 1)) /
             4.0;
    });
  }
  Complex total() const { return std::accumulate(pixels.begin(), pixels.end(), Complex()); }

  Field filtered(int l, int orientations) const {
    const double pi = std::numbers::pi, angle = (orientations - 1 - l) * pi / orientations;
    const Field g = of(5, 5, [](int u, int v) {
      return std::exp(-2 * 0.432 * 0.432 * ((u - 2) * (u - 2) + (v - 2) * (v - 2)));
    });
    const Field h = g.map([&](int u, int v) {
      return g.at(u, v) *
             std::polar(1.0, pi * 0.72 * ((u - 2) * std::sin(angle) - (v - 2) * std::cos(angle)));
    });
    const Field psi =
        h.map([&](int u, int v) { return (25.0 * h.at(u, v) - h.total()) / g.total(); });
    const auto mirror = [](int i, int size) { return i < size ? std::abs(i) : 2 * size - 2 - i; };
    return map([&](int y, int x) {
      Complex sum;
      for (int i = 0; i < 25; ++i)
        sum += psi.pixels[i] * at(mirror(y + i / 5 - 2, height), mirror(x + i % 5 - 2, width));
      return sum;
    });
  }

  int height, width;
  std::vector<Complex> pixels;
};

struct Expected {
  std::array<std::vector<Complex>, 5> values, errors;
};

Expected by_loops(Field image, Field mask, int scales, int count, SharedWavelet shared) {
  Expected result;
  const auto add = [&](int order, const Field& f) {
    const Complex mean = f.times_conjugate(mask).total() / mask.total();
    const Complex q =
        f.map([&](int y, int x) { return f.at(y, x) * f.at(y, x) * mask.at(y, x); }).total() /
        mask.total();
    result.values[order].push_back(mean);
    result.errors[order].emplace_back(
        std::sqrt(std::abs(q.real() + q.imag() - std::norm(mean)) / mask.total().real()));
  };
  add(0, image);
  result.values[0].push_back(result.errors[0][0]);
  result.errors[0].push_back(result.values[0][1]);
  std::vector<Field> moduli;
  for (int j3 = 0; j3 < scales; ++j3) {
    mask = mask.map([&](int y, int x) {
      return std::min({y, x, mask.height - 1 - y, mask.width - 1 - x}) < 2 ? 0 : mask.at(y, x);
    });
    std::vector<Field> w, second;
    for (int l = 0; l < count; ++l) {
      w.push_back(image.filtered(l, count));
      moduli.push_back(image.map([&](int y, int x) { return std::abs(w[l].at(y, x)); }));
      add(1, moduli.back());
      add(2, w[l].times_conjugate(w[l]));
    }
    for (int i = 0; i < std::ssize(moduli) * count; ++i)
      second.push_back(moduli[i / count].filtered(i % count, count));
    const auto v = [&](int j, int a, int b) -> const Field& {
      return second[(j * count + a) * count + b];
    };
    for (int j2 = 0; j2 <= j3; ++j2) {
      for (int i = 0; i < count * count; ++i)
        add(3, w[i % count].times_conjugate(v(j2, i / count, i % count)));
      for (int i = 0; i < (j2 + 1) * count * count * count; ++i) {
        const int c = i % count, b = i / count % count, a = i / count / count % count,
                  j1 = i / count / count / count;
        add(4, v(j1, a, c).times_conjugate(shared == SharedWavelet::first ? v(j2, a, b)
                                                                          : v(j2, b, c)));
      }
    }
    image = image.half();
    mask = mask.half();
    for (Field& modulus : moduli) modulus = modulus.half();
  }
  return result;
}

TEST_P(Scatter, FollowsTheFormulasForEachImageAndMask) {
  const Tensor images = backend.bk_random_normal({2, 13, 15}),
               masks = backend.bk_random_uniform({2, 13, 15});
  const auto field = [](const Tensor& x) { return Field{13, 15, x.to_vector<Complex>()}; };
  const SharedWavelet shared =
      GetParam().ends_with("eager") ? SharedWavelet::second : SharedWavelet::first;
  const auto [values, errors] = run(
      [&](const Tensor& x) {
        const Scattering s = scattering(
            backend, x, {.orientations = 3, .scales = 2, .shared = shared, .mask = masks});
        return std::pair(s.values, s.errors);
      },
      images);
  for (int i = 0; i < 4; ++i) {
    const Expected expected = by_loops(field(images[i / 2]), field(masks[i % 2]), 2, 3, shared);
    for (int order = 0; order < 5; ++order) {
      EXPECT_TRUE(holds(values[order][i / 2][i % 2], expected.values[order], 1e-9)) << order;
      EXPECT_TRUE(holds(errors[order][i / 2][i % 2], expected.errors[order], 1e-9)) << order;
    }
  }
}

TEST(ScatterMasks, NanSpoilsOnlyThoseThatGiveItWeight) {
  const Backend backend("reference", float64);
  const Tensor gap = reshape(arange(144, int64, backend), {12, 12}) == 65;
  const Tensor image = backend.bk_random_normal({12, 12}), others = astype(!gap, float64);
  const Scattering found =
      scattering(backend, where(gap, nan, image), {.mask = stack({others, ones_like(others)})});
  const Scattering filled =
      scattering(backend, where(gap, sum(image * others) / 143, image), {.mask = others});
  for (int order = 0; order < 5; ++order) {
    EXPECT_TRUE(holds(found.values[order][0][0], filled.values[order].to_vector<Complex>(), 1e-12));
    EXPECT_TRUE(all(isnan(found.values[order][0][1])).item<bool>());
  }
}

TEST(ScatterScale, S1FollowsATinyImageAndTheGradientOfZerosIsFinite) {
  const Backend backend("reference", float64);
  const Tensor image = backend.bk_random_normal({10, 10});
  const Scattering target = scattering(backend, image);
  EXPECT_TRUE(holds(scattering(backend, image * 1e-10).values[1] * 1e10,
                    target.values[1].to_vector<Complex>(), 1e-12));
  EXPECT_TRUE(
      all(isfinite(grad(OF_X(scattering_loss(backend, x, target)))(image * 0))).item<bool>());
}

TEST(ScatterGradient, MatchesCentralDifferencesByImageAndMask) {
  const Backend backend("reference", float64);
  const Tensor image = backend.bk_random_normal({9, 10}),
               mask = 1 + backend.bk_random_uniform({2, 9, 10});
  const Tensor along = backend.bk_random_normal({9, 10}),
               across = backend.bk_random_normal({2, 9, 10});
  for (const auto shared : {workloads::SharedWavelet::first, workloads::SharedWavelet::second}) {
    const auto probe = [&](const Tensor& step) {
      const Tensor s4 = flatten(workloads::scattering(backend, image + step * along,
                                                      {.orientations = 2,
                                                       .scales = 2,
                                                       .edge = false,
                                                       .shared = shared,
                                                       .mask = mask + step * across})
                                    .values[4]);
      return sum(real(s4 * exp(Complex(0, 1) * arange(s4.size(), float64, backend))));
    };
    const Tensor zero = backend.bk_zeros({});
    const double slope = ((probe(zero + 1e-6) - probe(zero - 1e-6)) / 2e-6).item<double>();
    EXPECT_TRUE(holds(grad(probe)(zero), {slope}, 1e-6 * std::abs(slope)));
  }
}

TEST(ScatterMemory, BandsGiveTheStatisticsAndGradientOfTheWhole) {
  // A band has 256 of these rows. Weight on a strip alone gives the same first scale, whether the
  // image is cut down to the strip or not. The last band may be thinner than a wavelet's reach.
  const Backend backend("cpu", float64);
  for (const auto& [height, top, strip] :
       {std::tuple(257, 230, Slice{240, {}}), {530, 490, {500, {}}}, {257, 0, {0, 10}}}) {
    const Tensor image = backend.bk_random_normal({height, 1024}),
                 mask = slice_update(zeros_like(image), {strip}, 1);
    const auto results = [&](const Slice& rows) {
      const auto statistics = [&](const Tensor& x) {
        return workloads::scattering(
            backend, slice(x, {rows}),
            {.orientations = 1, .scales = 1, .edge = false, .mask = slice(mask, {rows})});
      };
      const auto probe = [&](const Tensor& x) {
        const Coefficients values = statistics(x).values;
        return sum(abs(values[3])) + sum(abs(values[4]));
      };
      const auto [values, errors] = statistics(image);
      return std::array{values[3], values[4], errors[3], errors[4], compile(grad(probe))(image)};
    };
    const auto banded = results({}), whole = results({top, top + 40});
    for (std::size_t i = 0; i < whole.size(); ++i)
      EXPECT_TRUE(compare(banded[i], whole[i], {1e-9, 1e-14}).equal) << height << " " << i;
  }
}

TEST(ScatterErrors, NameTheCause) {
  const Backend backend("reference", float64);
  const Tensor image = backend.bk_random_normal({16, 16});
  EXPECT_ERROR(ValueError, scattering(backend, backend.bk_ones({8, 30})), "too small");
  EXPECT_ERROR(ValueError, scattering(backend, image, {.scales = 3}), "1 to 2 scales");
  EXPECT_ERROR(ValueError, scattering(backend, image, {.orientations = 0}), "1 to 64");
  EXPECT_ERROR(ValueError, scattering(backend, image, {.mask = backend.bk_ones({4, 4})}),
               "the mask");
  EXPECT_ERROR(TypeError, scattering(backend, image * Complex(0, 1)), "must be real");
  EXPECT_ERROR(ValueError, synthesize(backend, image * 0), "constant");
  EXPECT_ERROR(ValueError, synthesize(backend, image / 0), "not finite");
}

/// FOSCAT's own results.
class ScatterGolden : public testing::TestWithParam<std::tuple<std::string, DType>> {
 protected:
  void SetUp() override {
    if (!data_folder()) GTEST_SKIP() << "BK_TEST_DATA is not set";
    golden = load_npz(*data_folder() / "scattering/golden.npz", backend);
  }

  void expect_near(const Tensor& found, const std::string& name) const {
    const Tensor expected = golden.at(name);
    ASSERT_EQ(found.size(), expected.size()) << name;
    EXPECT_LE(
        (max(abs(reshape(found, expected.shape()) - expected)) / max(abs(expected))).item<double>(),
        std::get<1>(GetParam()) == float64 ? 1e-9 : 1e-4)
        << name;
  }

  const Backend backend{std::get<0>(GetParam()), std::get<1>(GetParam())};
  Archive golden;
};

TEST_P(ScatterGolden, Statistics) {
  for (const std::string tag : {"_64", "_64noedge", "_45x70"}) {
    const Scattering found =
        scattering(backend, golden.at("x" + tag), {.edge = tag != "_64noedge"});
    for (int order = 0; order < 5; ++order) {
      expect_near(found.values[order], "S" + std::to_string(order) + tag);
      expect_near(found.errors[order], "sigmaS" + std::to_string(order) + tag);
    }
  }
}

TEST_P(ScatterGolden, LossAndGradient) {
  const Scattering target = scattering(backend, golden.at("x_64"));
  const auto [loss, gradient] = compile(value_and_grad(OF_X(scattering_loss(backend, x, target))))(
      backend.bk_cast(golden.at("u0")));
  expect_near(loss, "loss");
  expect_near(gradient, "grad");
}

INSTANTIATE_TEST_SUITE_P(, ScatterGolden,
                         testing::Combine(testing::ValuesIn(tuned_backends()),
                                          testing::Values(float32, float64)),
                         [](const auto& test) {
                           return std::get<0>(test.param) +
                                  (std::get<1>(test.param) == float64 ? "_float64" : "_float32");
                         });

}  // namespace
}  // namespace bk::test
