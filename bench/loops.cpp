// Plain loops that show how fast a job could be.

#include <omp.h>
#include <sys/mman.h>

#include <cmath>
#include <cstdlib>
#include <memory>
#include <numbers>

#include "exchange.hpp"
#include "glmm/scalar_tape.hpp"
#include "measure.hpp"

#ifdef __SSE2__
#include <immintrin.h>
#endif

namespace bk::bench {
namespace {

using benchmark::State;

#if defined(__AVX512F__)
using Vector [[gnu::vector_size(64)]] = float;
void stream(Vector* to, Vector x) { _mm512_stream_ps(reinterpret_cast<float*>(to), x); }
#elif defined(__SSE2__)
using Vector [[gnu::vector_size(16)]] = float;
void stream(Vector* to, Vector x) { _mm_stream_ps(reinterpret_cast<float*>(to), x); }
#else
using Vector [[gnu::vector_size(16)]] = float;
void stream(Vector* to, Vector x) { *to = x; }
#endif

/// Arrays with the size of the operand, on huge pages as ours are.
class Arrays {
 public:
  explicit Arrays(int count) {
    constexpr std::size_t page = std::size_t{2} << 20;
    const std::size_t bytes = (count * pitch_ * sizeof(Vector) / page + 1) * page;
    memory_.reset(std::aligned_alloc(page, bytes));
    madvise(memory_.get(), bytes, MADV_HUGEPAGE);
    std::fill_n((*this)[0], count * pitch_, Vector{} + 1);
  }
  Vector* operator[](int i) const { return static_cast<Vector*>(memory_.get()) + i * pitch_; }

  const std::int64_t size = operand("a").size() * 4 / std::int64_t{sizeof(Vector)};

 private:
  std::int64_t pitch_ = size + 17;  ///< So that no two share their cache sets.
  std::unique_ptr<void, void (*)(void*)> memory_{nullptr, std::free};
};

template <int inputs, bool streams>
void read_and_write(State& state) {
  const Arrays arrays(inputs + 1);
  measure(state, [&] {
#pragma omp parallel
    {
      const std::array<Vector*, 4> at{arrays[0], arrays[1], arrays[inputs > 1 ? 2 : 0],
                                      arrays[inputs]};
#pragma omp for nowait
      for (std::int64_t i = 0; i < arrays.size; ++i) {
        Vector total = at[1][i];
        for (int k = 2; k <= inputs; ++k) total += at[k][i];
        streams ? stream(at[0] + i, total) : void(at[0][i] = total);
      }
#ifdef __SSE2__
      _mm_sfence();
#endif
    }
  });
}

template <int places>
void read(State& state) {
  const Arrays arrays(1);
  const std::int64_t length = arrays.size / places;
  measure(state, [&] {
#pragma omp parallel
    {
      const Vector* values = arrays[0];
      Vector total{};
#pragma omp for
      for (std::int64_t i = 0; i < length; ++i) {
        Vector some = values[i];
        for (int k = 1; k < places; ++k) some += values[i + k * length];
        total += some;
      }
      benchmark::DoNotOptimize(total[0] + total[1]);
    }
  });
}

using Doubles = std::vector<double>;

template <class Evaluate>
void measure_gradient(State& state, Evaluate evaluate) {
  const Doubles theta = operand("theta").to_vector<double>();
  Doubles gradient(theta.size());
  measure(state, [&] { benchmark::DoNotOptimize(evaluate(theta, gradient)); });
  const double value = evaluate(theta, gradient);
  hand_back({asarray({value}, cpu()), asarray(gradient, cpu())});
}

void scalar_tape(State& state) {
  cli::ScalarTape tape(glmm_data());
  measure_gradient(state, [&](const Doubles& theta, Doubles& gradient) {
    return tape.evaluate(theta, gradient);
  });
}

/// The gradient from its formula, in one pass, for two coefficients.
void analytic_loop(State& state) {
  const Doubles y = operand("y").to_vector<double>(), x = operand("X").to_vector<double>();
  const auto group = operand("g").to_vector<std::int64_t>();
  measure_gradient(state, [&](const Doubles& theta, Doubles& gradient) {
    const std::size_t n = y.size(), groups = theta.size() - 4;
    const double b0 = theta[0], b1 = theta[1], tau2 = std::exp(2 * theta[2]),
                 sigma = std::exp(theta.back());
    const double noise_precision = 1 / (sigma * sigma), precision = 1 / tau2;
    const double* __restrict u = &theta[3];
    double* __restrict by_u = &gradient[3];
    double effects = 0, squares = 0, by_b0 = 0, by_b1 = 0;
    for (std::size_t j = 0; j < groups; ++j) {
      effects += u[j] * u[j];
      by_u[j] = -u[j] * precision;
    }
    for (std::size_t i = 0; i < n; ++i) {
      const double r = y[i] - b0 * x[2 * i] - b1 * x[2 * i + 1] - u[group[i]];
      squares += r * r;
      by_b0 += r * x[2 * i];
      by_b1 += r * x[2 * i + 1];
      by_u[group[i]] += r * noise_precision;
    }
    gradient[0] = by_b0 * noise_precision - b0 / 25;
    gradient[1] = by_b1 * noise_precision - b1 / 25;
    gradient[2] = 1.0 - groups - tau2 / 25 + effects * precision;
    gradient.back() = 1.0 - n - sigma + squares * noise_precision;
    return std::log(2.0 / 125) - (n + groups + 3) / 2.0 * std::log(2 * std::numbers::pi) -
           ((b0 * b0 + b1 * b1 + tau2) / 25 + effects * precision + squares * noise_precision) / 2 -
           sigma + (1.0 - groups) * theta[2] + (1.0 - n) * theta.back();
  });
}

template <int inputs>
void add_bandwidth(const std::string& job) {
  if constexpr (inputs == 0) {
    add_benchmark((job + "/bandwidth/two places").c_str(), read<2>);
    add_benchmark((job + "/bandwidth/eight places").c_str(), read<8>);
  } else {
    add_benchmark((job + "/bandwidth/plain").c_str(), read_and_write<inputs, false>);
    add_benchmark((job + "/bandwidth/streaming").c_str(), read_and_write<inputs, true>);
  }
}

}  // namespace

void add_loop_benchmarks() {
  add_benchmark("glmm/scalar tape", scalar_tape);
  add_benchmark("glmm/analytic loop", analytic_loop);
  add_bandwidth<0>("columnsum");
  add_bandwidth<0>("rowsum");
  add_bandwidth<1>("softmax");
  add_bandwidth<1>("standardise");
  add_bandwidth<2>("add");
  add_bandwidth<3>("tanh");
}

}  // namespace bk::bench
