// A program as a user of the first release might have written it.

#include <algorithm>
#include <array>
#include <bk/bk.hpp>
#include <iostream>
#include <memory>

// The library has since gained ops of these names.
bk::Tensor sigmoid(const bk::Tensor& x) { return 1 / (1 + exp(-x)); }
bk::Tensor log_softmax(const bk::Tensor& x) { return log(softmax(x)); }
bk::Tensor diff(const bk::Tensor& x) { return x - roll(x, 1); }

int main() {
  diff(log_softmax(sigmoid(bk::ones({4}))));
  const auto function = bk::compile([](const bk::Tensor& x) { return x * x + 1; });
  // The library writes the report in place, and must keep to the size that this program knows.
  alignas(bk::CompileReport) std::array<char, 256> room;
  room.fill('?');
  auto* report = new (room.data()) bk::CompileReport(function.report(bk::ones({64})));
  const bool kept =
      std::all_of(room.begin() + sizeof *report, room.end(), [](char byte) { return byte == '?'; });
  std::cout << (kept ? "intact" : "overwritten") << '\n' << *report;
  std::destroy_at(report);

  // Nor may it read options beyond those that this program knows.
  alignas(bk::mcmc::NutsOptions) std::array<char, 512> more_room;
  more_room.fill('?');
  auto* options = new (more_room.data()) bk::mcmc::NutsOptions{.chains = 2, .draws = 10};
  const auto [draws, transitions] = bk::mcmc::sample_nuts(
      [](const bk::Tensor& x) { return -bk::sum(x * x); }, bk::zeros({3}), *options);
  std::destroy_at(options);
  return draws.size() == 60 && transitions.size() == 2 ? 0 : 1;
}
