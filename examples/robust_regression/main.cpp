#include <bk/bk.hpp>
#include <bk/distributions.hpp>
#include <bk/posterior.hpp>
#include <iostream>

int main() {
  namespace stats = bk::stats;
  const bk::Tensor x = bk::linspace(-1, 1, 500, bk::float64);
  const bk::Tensor y = stats::student_t(4, 1 + 2 * x, 0.3).draw(bk::RandomStream(1));

  const auto log_density = [&](const stats::Values& p) {
    const bk::Tensor line = p.at("line"), scale = p.at("scale");
    return bk::sum(stats::normal(0, 10).log_density(line)) +
           stats::exponential(1).log_density(scale) +
           bk::sum(stats::student_t(4, line[0] + line[1] * x, scale).log_density(y));
  };
  const stats::Posterior posterior({{"line", stats::real(2)}, {"scale", stats::positive()}},
                                   log_density);
  const stats::NamedSamples samples = posterior.sample({.draws = 2000});
  std::cout << "mean line " << bk::round(10 * bk::mean(samples["line"], {0, 1})) / 10 << '\n';
}
