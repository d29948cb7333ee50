#pragma once

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

namespace bk::detail {

/// What Open MPI's mpirun says of this process. It is known without starting MPI.
struct MpirunEnvironment {
  int ranks = 1;
  int ranks_on_host = 1;
  int place_on_host = 0;
};

inline MpirunEnvironment mpirun_environment() {
  const auto number = [](const char* name, long least) {
    const char* text = std::getenv(name);
    return static_cast<int>(
        std::clamp(text != nullptr ? std::strtol(text, nullptr, 10) : 0, least, 1L << 30));
  };
  return {number("OMPI_COMM_WORLD_SIZE", 1), number("OMPI_COMM_WORLD_LOCAL_SIZE", 1),
          number("OMPI_COMM_WORLD_LOCAL_RANK", 0)};
}

/// This rank's share of the host's cores, or fewer if its affinity mask allows fewer.
inline int cores_of_rank() {
  cpu_set_t allowed;
  const int bound =
      sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
  return std::clamp(
      static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN)) / mpirun_environment().ranks_on_host, 1,
      bound);
}

}  // namespace bk::detail
