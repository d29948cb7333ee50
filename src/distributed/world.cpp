#include "src/distributed/world.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "src/core/fail.hpp"
#include "src/core/modules.hpp"
#include "src/distributed/launchers.hpp"

namespace bk::detail {

using Kind = Announcement::Kind;
static_assert(sizeof(Announcement) == 144, "docs/distributed.md gives this size.");

World& World::get() {
  static auto& world = *new World;
  return world;
}

World::World() {
  const std::optional<LaunchedJob> job = launched_job();
  if (!job) return;
  // Otherwise each would be rank 0 of 1: sums would lack the others' parts, and all would write.
  const auto refuse_if_several = [&](std::string_view cause) {
    if (!job->surely_several) return;
    fail<BackendError>(
        "{} says that this process is one of several ranks, but {}. To run each alone, set "
        "OMPI_COMM_WORLD_SIZE=1",
        job->variable, cause);
  };
  const std::filesystem::path file = beside_library("libbk_mpi.so");
  if (!std::filesystem::exists(file)) {
    if (!job->by_mpirun) refuse_if_several("the library was built without MPI");
    return;
  }
  if (!job->has_pmi)
    refuse_if_several("srun gave MPI no way to join them: use srun --mpi=pmix, or mpirun");
  // Open MPI's own modules look for its symbols among the global ones.
  void* module = dlopen(file.c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* entry = module != nullptr ? dlsym(module, "bk_mpi_transport") : nullptr;
  if (entry == nullptr) fail<BackendError>("MPI cannot start: {}", dlerror());
  transport = reinterpret_cast<decltype(&bk_mpi_transport)>(entry)();
  if (transport->size() == 1)
    refuse_if_several("Open MPI finds no other: use its own mpirun, or srun --mpi=pmix");
  static const pid_t rank_process = getpid();
  on_exit(
      [](int status, void* world) {
        if (getpid() == rank_process) static_cast<World*>(world)->leave(status);
      },
      this);
}

void World::leave(int status) noexcept {
  // mpirun ends the other ranks at once when one fails without closing MPI.
  if (!transport->is_open() || (status != 0 && !ending_)) return;
  if (!ending_) meet({Kind::exit}, {});
  transport->close();
}

std::vector<Announcement> World::meet(const Announcement& own, std::string_view reason) {
  std::vector<Announcement> all(transport->size());
  transport->meet(&own, sizeof own, all.data());
  const auto failed = std::ranges::find(all, Kind::abandon, &Announcement::call),
             ended = std::ranges::find(all, Kind::exit, &Announcement::call);
  if (failed != all.end()) {
    std::vector<int> counts(all.size());
    counts[failed - all.begin()] = failed->option;
    std::string first_reason(failed->option, ' ');
    transport->all_gather(reason.data(), first_reason.data(), counts);
    ending_ = failed == all.begin()
                  ? first_reason
                  : fmt::format("rank {}: {}", failed - all.begin(), first_reason);
  } else if (ended != all.end()) {
    ending_ = fmt::format("rank {} has ended while others wait for it", ended - all.begin());
  }
  return all;
}

std::vector<Announcement> World::announce(const Announcement& own) {
  constexpr std::array names{"all_reduce", "broadcast", "all_gather", "barrier"};
  std::vector<Announcement> all;
  if (!ending_) all = meet(own, {});
  if (ending_) throw distributed::RankError(*ending_);
  if (const auto wrong = std::ranges::find(all, Kind::refuse, &Announcement::call);
      wrong != all.end())
    fail<ValueError>("{}: the call of rank {} is not valid", names.at(static_cast<int>(own.call)),
                     wrong - all.begin());
  for (std::size_t other = 1; other < all.size(); ++other) {
    const char *first = names.at(static_cast<int>(all[0].call)),
               *second = names.at(static_cast<int>(all[other].call));
    if (all[other].call != all[0].call)
      fail<ValueError>("rank 0 calls {}, and rank {} calls {}", first, other, second);
    if (all[other].option != all[0].option)
      fail<ValueError>("{}: ranks 0 and {} give different options", first, other);
  }
  return all;
}

void World::refuse() {
  if (transport != nullptr && !ending_) meet({Kind::refuse}, {});
}

std::string World::abandon(std::string_view reason) {
  if (transport == nullptr) return std::string(reason);
  if (!ending_) meet({.call = Kind::abandon, .option = static_cast<int>(reason.size())}, reason);
  return *ending_;
}

}  // namespace bk::detail
