#include "src/core/deferred_errors.hpp"

#include <atomic>
#include <exception>
#include <map>

#include "bk/plugin/fork.hpp"

namespace bk::detail {
namespace {

struct DeferredErrors {
  std::atomic<bool> any = false;
  std::map<const Device*, std::exception_ptr> first_of;
};

DeferredErrors& deferred_errors() {
  static auto& errors = *new DeferredErrors;
  return errors;
}

}  // namespace

void synchronize_and_defer_error(Device& device) noexcept {
  try {
    device.synchronize();
  } catch (const Error&) {
    const std::lock_guard lock(plugin::fork_safe_mutex<DeferredErrors>());
    deferred_errors().first_of.try_emplace(&device, std::current_exception());
    deferred_errors().any = true;
  }
}

void throw_deferred_error(const Device& device) {
  DeferredErrors& errors = deferred_errors();
  if (!errors.any) return;
  const std::lock_guard lock(plugin::fork_safe_mutex<DeferredErrors>());
  const auto kept = errors.first_of.extract(&device);
  errors.any = !errors.first_of.empty();
  if (kept) std::rethrow_exception(kept.mapped());
}

}  // namespace bk::detail
