#pragma once

#include "bk/conformance.hpp"
#include "bk/plugin/routine.hpp"
#include "src/conformance/forwarding_device.hpp"

namespace bk::conformance {

/// Surrounds each buffer with guard bytes, and fills it with a pattern that no result should keep.
class GuardedDevice final : public ForwardingDevice, public plugin::Routines {
 public:
  /// The calling thread's guard around `device`. Like every device, it lives until the process
  /// ends.
  static GuardedDevice& around(Device& device);

  using ForwardingDevice::ForwardingDevice;

  void* allocate(std::size_t bytes) override;
  void deallocate(void* memory, std::size_t bytes) noexcept override;
  Offer prepare_routine(const plugin::Routine& routine) override;

  /// What has been seen since the last call. A buffer's guards are checked when it is freed.
  struct Findings {
    std::string damage;
    Served served = Served::natively;
  };
  Findings take_findings();

 private:
  Prepared prepared(Prepared work, std::string_view kind) override;

  Findings findings_;
};

}  // namespace bk::conformance
