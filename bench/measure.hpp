#pragma once

#include <benchmark/benchmark.h>

#include <chrono>

namespace bk::bench {

/// Times `job` once its caches, threads and plans are warm.
template <class Job>
void measure(benchmark::State& state, Job job) {
  const auto warm = std::chrono::steady_clock::now() + std::chrono::milliseconds(100);
  while (std::chrono::steady_clock::now() < warm) job();
  for ([[maybe_unused]] auto iteration : state) job();
}

/// compare.py knows each benchmark as "job/library".
template <class Function, class... Args>
void add_benchmark(const char* name, Function function, const Args&... args) {
  benchmark::RegisterBenchmark(name, function, args...)->UseRealTime();
}

inline int run_benchmarks(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  return benchmark::RunSpecifiedBenchmarks() == 0 ? 1 : 0;
}

}  // namespace bk::bench
