#include "src/core/kept_errors.hpp"

#include <atomic>
#include <exception>
#include <map>

#include "bk/plugin/fork.hpp"

namespace bk::detail {
namespace {

struct KeptErrors {
  std::atomic<bool> any = false;
  std::map<const Device*, std::exception_ptr> first_of;
};

KeptErrors& kept_errors() {
  static auto& errors = *new KeptErrors;
  return errors;
}

}  // namespace

void synchronize_and_keep_error(Device& device) noexcept {
  try {
    device.synchronize();
  } catch (const Error&) {
    const std::lock_guard lock(plugin::fork_safe_mutex<KeptErrors>());
    kept_errors().first_of.try_emplace(&device, std::current_exception());
    kept_errors().any = true;
  }
}

void throw_kept_error(const Device& device) {
  KeptErrors& errors = kept_errors();
  if (!errors.any) return;
  const std::lock_guard lock(plugin::fork_safe_mutex<KeptErrors>());
  const auto kept = errors.first_of.extract(&device);
  errors.any = !errors.first_of.empty();
  if (kept) std::rethrow_exception(kept.mapped());
}

}  // namespace bk::detail
