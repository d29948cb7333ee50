// Prints the seconds that the ranks take over one sharded gradient, and writes it to result.npy.
// With an argument, each rank has a whole model of its share of the groups, and they only keep
// step.

#include <algorithm>
#include <chrono>
#include <iostream>

#include "bk/bk.hpp"
#include "bk/workloads/glmm.hpp"

int main(int count, char** /*arguments*/) try {
  using namespace bk;
  const Backend backend({.backend = "cpu", .precision = float64, .threads = 1});
  constexpr std::int64_t groups = 100'000;
  const bool apart = count > 1;
  const workloads::GlmmData data =
      apart ? workloads::glmm_generated_data(backend, groups / distributed::size())
            : workloads::glmm_generated_shard(backend, groups);
  const Tensor theta = workloads::glmm_test_point(backend, data);
  const auto term = compile(value_and_grad(
      [&](const Tensor& at) { return workloads::glmm_log_density(backend, data, at); }));
  Tensor value, gradient;
  std::vector<double> seconds;
  for (int call = 0; call < 301; ++call) {
    const auto start = std::chrono::steady_clock::now();
    std::tie(value, gradient) = term(theta);
    value = distributed::all_reduce(value);
    if (!apart) gradient = distributed::all_reduce(gradient);
    seconds.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  if (distributed::rank() != 0) return 0;
  std::ranges::sort(seconds);
  save_npy("result.npy", concat({flatten(value), gradient}));
  std::cout << seconds[seconds.size() / 2] << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
