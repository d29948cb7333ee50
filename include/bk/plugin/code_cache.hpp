#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "bk/export.hpp"

namespace bk::plugin {

/// Keeps machine code on disk, for any number of threads and processes. Code is run, so a folder
/// that another user owns or may write to is not used. Nor is one that cannot be written: the code
/// is then built each time.
class BK_API CodeCache {
 public:
  /// The folder BK_CACHE_DIR, or else bktensor/code in the user's cache folder, with 256 MiB.
  CodeCache();
  /// The entries used longest ago give way. One above a 32nd of the limit is not kept.
  CodeCache(std::filesystem::path folder, std::uintmax_t limit_bytes);

  /// What `build` gave for `key`, which holds all that the code depends on. It is called only if
  /// the entry is absent or damaged.
  std::string get(std::string_view key, const std::function<std::string()>& build) const;
  /// The same, or absent if it would have to be built.
  std::optional<std::string> find(std::string_view key) const;

 private:
  /// Where the entry belongs, in a subfolder that this makes. Empty if that cannot be used.
  std::filesystem::path file_of(std::string_view key) const;

  std::filesystem::path folder_;
  std::uintmax_t limit_bytes_;
};

}  // namespace bk::plugin
