#pragma once

#include <mutex>
#include <vector>

#include "bk/distributed.hpp"
#include "src/distributed/transport.hpp"

namespace bk::detail {

/// What each rank tells the others before any data moves, so that none waits for what will not
/// come.
struct Announcement {
  enum class Kind : std::uint8_t {
    all_reduce,
    broadcast,
    all_gather,
    barrier,
    refuse,
    abandon,
    exit
  };

  Kind call = Kind::barrier;
  DType dtype = uint8;
  int option = 0;  ///< The reduction, root or axis.
  Shape shape = {};
};

/// The ranks of this job. It is never destroyed.
class World {
 public:
  static World& get();

  /// Every rank's announcement. A rank that has failed or ended is a RankError, and one that makes
  /// another call a ValueError.
  std::vector<Announcement> announce(const Announcement& own);
  /// In place of a call whose operands are wrong, so that the others' calls fail too.
  void refuse();
  std::string abandon(std::string_view reason);

  /// Null in a world of one.
  Transport* transport = nullptr;
  /// Held through each call.
  std::mutex mutex;

 private:
  World();
  /// Sets `ending_` if any rank is leaving.
  std::vector<Announcement> meet(const Announcement& own, std::string_view reason);
  void leave(int status) noexcept;

  std::optional<std::string> ending_;
};

}  // namespace bk::detail
