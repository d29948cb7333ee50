// bk_fft_planner KEY KIND BYTES THREADS RANK SIZE... AXIS...
//
// Times FFTW's ways of doing one transform, keeps the resulting wisdom in the cache under KEY, and
// prints it. The cpu backend runs this beside the user's program: see measured_plan.hpp.

#include <iostream>
#include <memory>
#include <stdexcept>

#include "bk/plugin/code_cache.hpp"
#include "fft/fftw_api.hpp"
#include "fft/plan.hpp"

namespace {

using namespace bk;

constexpr double max_seconds = 10;

template <class Api>
std::string measure(const plugin::Fft& work, int threads) {
  using Owned = std::unique_ptr<void, void (*)(void*)>;
  const Owned input(fftw_malloc(cpu::input_bytes(work)), fftw_free);
  const Owned output(fftw_malloc(cpu::output_bytes(work)), fftw_free);
  if (!input || !output) throw std::bad_alloc();
  Api::init_threads();
  Api::plan_with_nthreads(threads);
  Api::set_timelimit(max_seconds);
  Api::destroy_plan(static_cast<typename Api::Plan>(
      cpu::fftw::call_planner<Api>(work, FFTW_MEASURE, input.get(), output.get())));
  return static_cast<const char*>(Owned(Api::export_wisdom(), std::free).get());
}

}  // namespace

int main(int argc, char** argv) try {
  int next = 2;
  const auto number = [&] {
    if (next >= argc) throw std::invalid_argument("this program is run by bktensor's cpu backend");
    return std::stoll(argv[next++]);
  };
  plugin::Fft work;
  work.kind = static_cast<plugin::FftKind>(number());
  work.precision = number() == 4 ? float32 : float64;
  const auto threads = static_cast<int>(number());
  for (const auto rank = number(); work.shape.size() < rank;) work.shape.push_back(number());
  do {
    work.axes.push_back(number());
  } while (next < argc);
  std::cout << plugin::CodeCache().get(argv[1], [&] {
    return (work.precision == float32 ? measure<cpu::fftw::Single>
                                      : measure<cpu::fftw::Double>)(work, threads);
  });
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
