#include <cstdlib>

#include "jobs.hpp"
#include "measure.hpp"

int main(int argc, char** argv) {
  const char* chosen = std::getenv("BK_BENCH_SIDE");
  const std::int64_t side =
      chosen != nullptr ? std::strtoll(chosen, nullptr, 10) : bk::bench::full_side;
  bk::bench::add_gpu_library_benchmarks(side);
  bk::bench::add_gpu_direct_benchmarks(side);
  return bk::bench::run_benchmarks(argc, argv);
}
