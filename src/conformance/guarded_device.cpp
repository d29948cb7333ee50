#include "src/conformance/guarded_device.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <thread>
#include <utility>

#include "bk/plugin/fork.hpp"

namespace bk::conformance {
namespace {

/// A multiple of the alignment that any device gives.
constexpr std::size_t guard_bytes = 256;
constexpr unsigned char pattern = 0x6b;

}  // namespace

GuardedDevice& GuardedDevice::around(Device& device) {
  static auto& guards = *new std::map<std::pair<Device*, std::thread::id>, GuardedDevice>;
  const std::lock_guard lock(plugin::fork_safe_mutex<GuardedDevice>());
  return guards.try_emplace({&device, std::this_thread::get_id()}, device).first->second;
}

void* GuardedDevice::allocate(std::size_t bytes) {
  const std::vector<unsigned char> filling(bytes + 2 * guard_bytes, pattern);
  auto* block = static_cast<std::byte*>(inner().allocate(filling.size()));
  if (block == nullptr) return nullptr;
  inner().copy_from_host(block, filling.data(), filling.size());
  return block + guard_bytes;
}

void GuardedDevice::deallocate(void* memory, std::size_t bytes) noexcept {
  std::byte* block = static_cast<std::byte*>(memory) - guard_bytes;
  try {
    for (const std::size_t offset : {std::size_t{0}, guard_bytes + bytes}) {
      std::array<unsigned char, guard_bytes> guard{};
      inner().copy_to_host(guard.data(), block + offset, guard_bytes);
      if (std::ranges::count(guard, pattern) == guard_bytes) continue;
      findings_.damage = fmt::format("memory was written {} a buffer of {} bytes",
                                     offset == 0 ? "before" : "past", bytes);
    }
  } catch (const std::exception& error) {
    findings_.damage = error.what();
  }
  inner().deallocate(block, bytes + 2 * guard_bytes);
}

GuardedDevice::Offer GuardedDevice::prepare_routine(const plugin::Routine& routine) {
  auto* whole = dynamic_cast<plugin::Routines*>(&inner());
  return whole != nullptr ? whole->prepare_routine(routine) : Offer{};
}

GuardedDevice::Findings GuardedDevice::take_findings() { return std::exchange(findings_, {}); }

GuardedDevice::Prepared GuardedDevice::prepared(Prepared work, std::string_view kind) {
  if (work || kind == plugin::SortedValues::name || kind == plugin::PaddedCorrelation::name ||
      kind == plugin::Solve::name)
    return work;
  if (kind == "kernel")
    throw BackendError("the backend declines a Kernel, which every backend must run");
  const bool is_product = kind == plugin::MatrixProduct::name ||
                          kind == plugin::SparseProduct::name || kind == plugin::Correlation::name;
  findings_.served =
      std::max(findings_.served, is_product ? Served::decomposed : Served::through_host);
  return nullptr;
}

}  // namespace bk::conformance
