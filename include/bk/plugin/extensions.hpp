#pragma once

#include <functional>
#include <string>

#include "bk/export.hpp"
#include "bk/plugin/device.hpp"

/// Optional abilities. A Device or its Work that has one derives from that class too.
namespace bk::plugin {

/// For a Device whose memory other libraries use from streams of their own, by DLPack.
class BK_API SharedStreams {
 public:
  virtual ~SharedStreams();

  /// Makes later work follow all that is now queued on the default stream. The host goes on.
  virtual void follow_default_stream() = 0;
  /// Returns once the work of every library on this device is done.
  virtual void wait_for_all_streams() noexcept = 0;
};

/// For a Device that multiplies float16 or bfloat16 matrices as they are. It adds in float32, and
/// rounds each result once.
class BK_API HalfProducts {
 public:
  virtual ~HalfProducts();

  /// Whether a MatrixProduct may have this dtype.
  virtual bool multiplies(DType dtype) const = 0;
};

/// For a Device whose Kernels can work in place. One of a compiled function may then be given the
/// same memory for two buffers, if each element that it loads from one goes only into the value
/// that it stores at the same address of the other.
class BK_API InPlaceKernels {
 public:
  virtual ~InPlaceKernels();

  /// The size of the smallest buffer for which that is worth doing.
  virtual std::int64_t min_in_place_bytes() const = 0;
};

/// For a Device that can run a Kernel at the end of a call, as the bias and activation of a
/// product.
class BK_API Epilogues {
 public:
  virtual ~Epilogues();

  /// `call` has one result, which is read only as this `buffer` of `epilogue`, a Kernel with fixed
  /// sizes. The Work is launched with the Kernel's arguments, and after its buffers the call's
  /// operands. `buffer` then has no memory. Null declines it.
  virtual std::unique_ptr<Work> prepare_with_epilogue(std::shared_ptr<const Work> call,
                                                      const Kernel& epilogue, int buffer) = 0;
};

/// For a Device that can run two of its loops at once, each on a thread of its own.
class BK_API SideBySide {
 public:
  virtual ~SideBySide();

  /// Whether that is quicker than one after the other, if a step of each moves this many bytes.
  virtual bool gains_side_by_side(std::int64_t bytes_a_step) const = 0;
  /// Calls `launch` with 0 and with 1, and returns when both have. It throws again what they throw.
  virtual void run_side_by_side(const std::function<void(int)>& launch) const = 0;
};

/// For a Device that counts what it queues, which `cuda::launch_count` reports.
class BK_API LaunchCounter {
 public:
  virtual ~LaunchCounter();

  /// The kernels and library calls that it has queued so far.
  virtual std::int64_t launch_count() const = 0;
};

/// For Work that can do part of its job once, if some buffers never change.
class BK_API Specializable {
 public:
  virtual ~Specializable();

  /// `constants` has the sizes of every launch and no scalars. Each buffer is null, or has the
  /// address and the contents that it will have for as long as the result lives. The result is
  /// launched in place of this, with all arguments. Null leaves this in use.
  virtual std::unique_ptr<Work> specialize(const Arguments& constants) const = 0;
};

/// For Work that tells the compile report how it runs.
class BK_API Explained {
 public:
  /// One launch's part of the report.
  struct Explanation {
    std::string executor;              ///< What runs it, such as "native code".
    std::string fallback_reason = {};  ///< Why, if that is not the device's first choice.
  };

  virtual ~Explained();

  /// How a launch of this Work runs.
  virtual Explanation explain() const = 0;
};

}  // namespace bk::plugin
