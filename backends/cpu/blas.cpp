#include "blas.hpp"

#include <omp.h>

#include "bk/plugin/fork.hpp"

namespace bk::cpu::blas {
namespace {

#ifdef BK_PRIVATE_OPENBLAS
/// The wheel's copy has names of its own, so nothing else calls it, and it can stay at one thread.
bool has_global_setting() {
  [[maybe_unused]] static const bool lowered = (openblas_set_num_threads(1), true);
  return false;
}
#else
/// The OpenMP build, which we link, takes its number of threads from the calling thread's OpenMP
/// setting. But the process may have loaded the pthreads build first, under the same name. That has
/// one setting for all threads, which is lowered while any of our calls runs.
bool has_global_setting() {
  static const bool pthreads = openblas_get_parallel() == OPENBLAS_THREAD;
  return pthreads;
}
#endif

int running_calls = 0;
int program_threads = 1;

}  // namespace

SingleThreaded::SingleThreaded() : openmp_threads_(omp_get_max_threads()) {
  omp_set_num_threads(1);
  if (!has_global_setting()) return;
  const std::lock_guard lock(plugin::fork_safe_mutex<SingleThreaded>());
  if (running_calls++ > 0) return;
  program_threads = openblas_get_num_threads();
  openblas_set_num_threads(1);
}

SingleThreaded::~SingleThreaded() {
  omp_set_num_threads(openmp_threads_);
  if (!has_global_setting()) return;
  const std::lock_guard lock(plugin::fork_safe_mutex<SingleThreaded>());
  if (--running_calls == 0) openblas_set_num_threads(program_threads);
}

}  // namespace bk::cpu::blas
