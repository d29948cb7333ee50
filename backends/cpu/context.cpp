#include "context.hpp"

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <exception>

#include "bk/plugin/fork.hpp"

namespace bk::cpu {

Context::Context(const plugin::DeviceOptions& options, std::size_t memory_bytes)
    : threads_(options.threads > 0 ? options.threads : omp_get_max_threads()),
      deterministic_(options.deterministic),
      allocator_(options.memory_cache_bytes, memory_bytes) {}

int Context::threads() const {
  return plugin::is_forked_child() || omp_in_parallel() != 0 ? 1 : threads_;
}

void Context::parallel_for(std::int64_t count, double work,
                           const std::function<void(std::int64_t, std::int64_t)>& body) const {
  const auto team = static_cast<int>(std::min<std::int64_t>(threads_for(work), count));
  if (team <= 1) return body(0, count);

  std::exception_ptr failure;
  std::atomic_flag failed;
#pragma omp parallel for num_threads(team) schedule(static)
  for (int member = 0; member < team; ++member) {
    try {
      body(count * member / team, count * (member + 1) / team);
    } catch (...) {
      if (!failed.test_and_set()) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace bk::cpu
