#include "src/distributed/launchers.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

#include "src/core/mpirun.hpp"

namespace bk::detail {
namespace {

bool is_set(const char* variable) { return std::getenv(variable) != nullptr; }

bool exceeds(const char* variable, long bound) {
  const char* text = std::getenv(variable);
  return text != nullptr && std::strtol(text, nullptr, 10) > bound;
}

/// `srun -n 4 --pty bash` has four tasks, but what is typed into its shell runs once. The tasks of
/// an srun that is typed there may inherit the variable, but they have no terminal.
bool in_slurm_shell() {
  if (!is_set("SLURM_PTY_PORT")) return false;
  const int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC);
  if (terminal >= 0) close(terminal);
  return terminal >= 0;
}

}  // namespace

std::optional<LaunchedJob> launched_job() {
  const auto job_if = [](bool holds, const LaunchedJob& job) {
    return holds ? std::optional(job) : std::nullopt;
  };
  // Within an allocation, mpirun and mpiexec start their daemons with srun. So Slurm's count may be
  // of the daemons, and theirs come first.
  if (is_set("OMPI_COMM_WORLD_SIZE"))
    return job_if(mpirun_environment().ranks > 1,
                  {.variable = "OMPI_COMM_WORLD_SIZE", .by_mpirun = true});
  if (in_slurm_shell()) return std::nullopt;
  // MPICH's and Intel's mpiexec, Flux, and srun --mpi=pmi2 set this.
  if (is_set("PMI_SIZE")) return job_if(exceeds("PMI_SIZE", 1), {.variable = "PMI_SIZE"});
  // SLURM_NTASKS will not do: sbatch and salloc set it for a script that runs once.
  if (is_set("SLURM_STEP_NUM_TASKS"))
    return job_if(
        exceeds("SLURM_STEP_NUM_TASKS", 1),
        {.variable = "SLURM_STEP_NUM_TASKS", .has_pmi = is_set("PMIX_RANK") || is_set("PMI_RANK")});
  return job_if(is_set("PMIX_RANK"),
                {.variable = "PMIX_RANK", .surely_several = exceeds("PMIX_RANK", 0)});
}

}  // namespace bk::detail
