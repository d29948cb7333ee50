#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "bk/export.hpp"
#include "bk/settings.hpp"

namespace bk {

/// Where tensors live and work runs. Programs pass it by reference; backends implement it from
/// bk/plugin/device.hpp. A device lives until the process ends.
class Device;

/// What `info` says of a device.
struct DeviceInfo {
  std::string id = {};             ///< "cpu:0"
  std::string name = {};           ///< The hardware's own name.
  std::string capability = {};     ///< The instruction set or compute capability in use.
  std::uint64_t memory_bytes = 0;  ///< All that it has, and not what is free.
  int threads = 1;                 ///< Host threads that one operation uses.
  bool host_memory = true;         ///< Whether host code can address the device's memory.
};

/// A backend's `name`, and the `devices` that it offers.
struct BackendStatus {
  std::string name = {};
  std::vector<DeviceInfo> devices = {};
  std::string problem = {};  ///< Why it cannot start. Empty when it can.
};

/// The device that `settings` name. Equal settings give the same object, whatever the precision.
BK_API Device& open_device(const Settings& settings = {});

/// The device that the environment and the configuration file choose. They are read on first use.
BK_API Device& default_device();
/// The working precision that they choose: float32 or float64.
BK_API DType default_precision();

/// The reference lasts as long as the device.
BK_API const DeviceInfo& info(const Device& device);

/// Waits until all work given to the device is done.
BK_API void synchronize(Device& device);

/// Tries to start every backend that is built in, installed or on BK_PLUGIN_PATH.
BK_API std::vector<BackendStatus> list_backends(const Settings& settings = {});

}  // namespace bk
