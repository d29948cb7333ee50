#include "measure.hpp"

int main(int argc, char** argv) {
  bk::bench::add_library_benchmarks();
  bk::bench::add_direct_benchmarks();
  benchmark::Initialize(&argc, argv);
  return benchmark::ReportUnrecognizedArguments(argc, argv) ||
                 benchmark::RunSpecifiedBenchmarks() == 0
             ? 1
             : 0;
}
