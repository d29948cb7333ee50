#pragma once

#include "bk/plugin/device.hpp"

/// The registry of backends and their open devices.
namespace bk::detail {

/// The `reference` backend, which is part of the library.
plugin::Module reference_module();

/// What the environment and the configuration file held on first use.
const Settings& default_settings();

/// How many devices a backend has.
int device_count(const std::string& name);

/// The device that does arithmetic among host scalars.
Device& host_device();

}  // namespace bk::detail
