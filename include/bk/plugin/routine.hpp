#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "bk/export.hpp"
#include "bk/plugin/device.hpp"

/// A compiled loop or branch. The library replays its statements on any device, so a backend needs
/// nothing from here unless it can run the whole faster, by deriving from `Routines`.
namespace bk::plugin {

struct Routine;

/// A place in one of a Routine's buffers: `offset` + `stride` * the loop's row, in bytes.
struct Address {
  int buffer = 0;  ///< A position in `Routine::buffers`.
  std::int64_t offset = 0;
  std::int64_t stride = 0;
};

/// Copies `count` adjacent elements of a `dtype` from its first buffer to its second. They do not
/// overlap.
struct Copy {
  DType dtype;
  std::int64_t count;
};

/// One launch within a Routine.
struct Statement {
  /// A Kernel has fixed sizes and no scalars. Work is a call that is already prepared.
  std::variant<Kernel, Copy, std::shared_ptr<const Routine>, std::shared_ptr<const Work>> work;
  std::vector<Address> buffers;  ///< Those that the work is launched with.
};

/// Statements that run in order.
using Block = std::vector<Statement>;

/// Runs `before`, then `body` for each row, then `after`. If `condition` is false at the start of a
/// row, `otherwise` runs in its place and the loop ends. So a branch is a loop of one row.
struct Routine {
  /// Memory that statements address, of one `kind`.
  struct Buffer {
    /// Whether it comes with each launch, is fixed, or lives only within a launch.
    enum class Kind : std::uint8_t { parameter, constant, local };

    Kind kind;
    int parameter = -1;                            ///< Its number among the buffers of a launch.
    std::shared_ptr<const std::byte> memory = {};  ///< Of a constant.
    /// A local has this place in the workspace, which is the last buffer of a launch. Locals that
    /// are never in use together may share memory. A device may keep them elsewhere.
    std::int64_t offset = 0;
    std::int64_t bytes = 0;  ///< The size of a local.
  };

  std::vector<Buffer> buffers;       ///< All that an Address can refer to.
  int parameter_count = 0;           ///< With the workspace.
  std::int64_t workspace_bytes = 0;  ///< The room that the locals need.

  std::int64_t length = 1;                ///< The number of rows.
  std::optional<Address> count = {};      ///< An int64 that takes the place of `length`.
  std::optional<Address> condition = {};  ///< A bool.
  bool reverse = false;                   ///< Whether the rows go from the last to the first.

  Block before = {};
  Block body = {};
  Block otherwise = {};
  Block after = {};
  /// Rings of locals of one size. After each row, the contents of each move to the next in its
  /// ring, which a device may bring about by moving pointers.
  std::vector<std::vector<int>> rotations = {};
};

/// For a Device that can run some Routines as a whole.
class BK_API Routines {
 public:
  /// The answer of `prepare_routine`.
  struct Offer {
    std::unique_ptr<Work> work;        ///< Null declines it.
    std::string fallback_reason = {};  ///< For the report, if replaying it is much slower.
  };

  virtual ~Routines();

  /// The Work may not refer to `routine`. It should call `poll_interrupt` now and then.
  virtual Offer prepare_routine(const Routine& routine) = 0;
};

/// Throws if the user has asked to stop, as with Ctrl-C in Python. It takes a few nanoseconds.
BK_API void poll_interrupt();

}  // namespace bk::plugin
