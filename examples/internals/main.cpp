#include <bk/bk.hpp>
#include <iostream>

int main() {
  const auto distribution = bk::compile([](const bk::Tensor& x) {
    const bk::Tensor weights = bk::abs(x) + 1;
    return bk::cumulative_sum(weights / bk::sum(weights, 1, {.keepdims = true}), 1);
  });
  const bk::Tensor rows = bk::asarray(std::vector<float>(65536), {64, 1024});
  std::cout << bk::max(distribution(rows)) << '\n';
}
