#include "context.hpp"

#include <omp.h>

namespace bk::cpu {

// OpenMP's default counts the cores that the process may use, and heeds OMP_NUM_THREADS.
Context::Context(const plugin::DeviceOptions& options, std::size_t memory_bytes)
    : threads_(options.threads > 0 ? options.threads : omp_get_max_threads()),
      deterministic_(options.deterministic),
      allocator_(options.memory_cache_bytes, memory_bytes) {}

}  // namespace bk::cpu
