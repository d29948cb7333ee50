// Device's default members, which suit host memory, and the plugin interface's small helpers.

#include "bk/plugin/device.hpp"

#include <unistd.h>

#include <cstring>
#include <fstream>

#include "bk/plugin/extensions.hpp"
#include "bk/plugin/fork.hpp"
#include "bk/plugin/routine.hpp"
#include "src/core/deferred_errors.hpp"

namespace bk {
namespace {

// Forks are noted here, since a backend's module may be loaded only after the fork.
bool forked = false;
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { forked = true; });

}  // namespace

bool plugin::is_forked_child() { return forked; }

plugin::Work::~Work() = default;
plugin::SharedStreams::~SharedStreams() = default;
plugin::HalfProducts::~HalfProducts() = default;
plugin::LaunchCounter::~LaunchCounter() = default;
plugin::Specializable::~Specializable() = default;
plugin::Routines::~Routines() = default;
plugin::Explained::~Explained() = default;
plugin::Epilogues::~Epilogues() = default;
plugin::SideBySide::~SideBySide() = default;
plugin::InPlaceKernels::~InPlaceKernels() = default;
Device::~Device() = default;

void Device::copy_from_host(void* destination, const void* source, std::size_t bytes) {
  std::memcpy(destination, source, bytes);
}

void Device::copy_to_host(void* destination, const void* source, std::size_t bytes) {
  std::memcpy(destination, source, bytes);
}

std::unique_ptr<plugin::Work> Device::prepare_matrix_product(
    const plugin::MatrixProduct& /*work*/) {
  return nullptr;
}

std::unique_ptr<plugin::Work> Device::prepare_sparse_product(
    const plugin::SparseProduct& /*work*/) {
  return nullptr;
}

std::unique_ptr<plugin::Work> Device::prepare_correlation(const plugin::Correlation& /*work*/) {
  return nullptr;
}

std::unique_ptr<plugin::Work> Device::prepare_fft(const plugin::Fft& /*work*/) { return nullptr; }

std::unique_ptr<plugin::Work> Device::prepare_scan(const plugin::Scan& /*work*/) { return nullptr; }

std::unique_ptr<plugin::Work> Device::prepare_sort(const plugin::Sort& /*work*/) { return nullptr; }

const DeviceInfo& info(const Device& device) { return device.info(); }

void synchronize(Device& device) {
  device.synchronize();
  detail::throw_deferred_error(device);
}

DeviceInfo plugin::host_info(const DeviceOptions& options) {
  DeviceInfo host{.id = options.id, .name = "host processor", .capability = "scalar"};
  host.memory_bytes = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  std::ifstream processors("/proc/cpuinfo");
  for (std::string line; std::getline(processors, line);) {
    if (const std::size_t colon = line.find(": ");
        line.starts_with("model name") && colon != std::string::npos) {
      host.name = line.substr(colon + 2);
      break;
    }
  }
  return host;
}

}  // namespace bk
