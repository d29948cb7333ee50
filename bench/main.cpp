#include "exchange.hpp"
#include "measure.hpp"

int main(int argc, char** argv) {
  bk::bench::add_library_benchmarks();
  bk::bench::add_direct_benchmarks();
  bk::bench::add_loop_benchmarks();
  return bk::bench::run_benchmarks(argc, argv);
}
