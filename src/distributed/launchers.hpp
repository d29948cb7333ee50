#pragma once

#include <optional>
#include <string_view>

namespace bk::detail {

/// What a launcher's variables say of the job that this process is in.
struct LaunchedJob {
  /// The variable that shows that there are several ranks, or that there may be.
  std::string_view variable;
  /// False where the launcher leaves it to MPI to tell.
  bool surely_several = true;
  /// Whether it offers a process management interface, PMI or PMIx, by which MPI finds the ranks.
  bool has_pmi = true;
  bool by_mpirun = false;
};

/// Nothing for a process that is alone.
std::optional<LaunchedJob> launched_job();

}  // namespace bk::detail
