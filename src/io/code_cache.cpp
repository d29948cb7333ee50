// An entry is a checksum of the rest, the whole key and the code. Entries are spread over
// subfolders that each have a share of the limit, so that adding one never lists them all.

#include "bk/plugin/code_cache.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <tuple>
#include <vector>

#include "bk/error.hpp"
#include "src/io/files.hpp"

namespace bk::plugin {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t shares = 32;
constexpr std::size_t digest_size = 16;

std::string digest(std::string_view bytes) {
  return fmt::format("{:016x}", std::hash<std::string_view>()(bytes));
}

std::string heading_of(std::string_view key) { return fmt::format("{}\n{}", key.size(), key); }

fs::path default_folder() {
  for (const auto& [variable, below] : {std::pair{"BK_CACHE_DIR", ""},
                                        {"XDG_CACHE_HOME", "bktensor/code"},
                                        {"HOME", ".cache/bktensor/code"}}) {
    if (const char* value = std::getenv(variable); value != nullptr && *value != '\0')
      return fs::absolute(value) / below;
  }
  return {};
}

bool make_private(const fs::path& folder) {
  std::error_code ignored;
  fs::create_directories(folder.parent_path(), ignored);
  mkdir(folder.c_str(), S_IRWXU);
  struct stat status {};
  return lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

void evict(const fs::path& folder, std::uintmax_t limit) {
  std::vector<std::tuple<fs::file_time_type, std::uintmax_t, fs::path>> entries;
  std::error_code gone;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, gone)) {
    const std::uintmax_t size = entry.file_size(gone);
    if (!gone) entries.emplace_back(entry.last_write_time(gone), size, entry.path());
  }
  std::ranges::sort(entries, std::greater());
  std::uintmax_t total = 0;
  for (const auto& [time, size, path] : entries) {
    total += size;
    if (total > limit) fs::remove(path, gone);
  }
}

}  // namespace

CodeCache::CodeCache() : CodeCache(default_folder(), std::uintmax_t{256} << 20) {}

CodeCache::CodeCache(fs::path folder, std::uintmax_t limit_bytes)
    : folder_(std::move(folder)), limit_bytes_(limit_bytes) {}

fs::path CodeCache::file_of(std::string_view key) const {
  const fs::path share =
      folder_ / fmt::format("bk-{:02}", std::hash<std::string_view>()(key) % shares);
  return folder_.empty() || !make_private(share) ? fs::path() : share / digest(key);
}

std::optional<std::string> CodeCache::find(std::string_view key) const {
  const fs::path file = file_of(key);
  const std::string heading = heading_of(key);
  std::ostringstream contents;
  contents << std::ifstream(file, std::ios::binary).rdbuf();
  const std::string entry = std::move(contents).str();
  const std::string_view rest = std::string_view(entry).substr(std::min(digest_size, entry.size()));
  if (!rest.starts_with(heading) || !entry.starts_with(digest(rest))) return std::nullopt;
  std::error_code ignored;
  fs::last_write_time(file, fs::file_time_type::clock::now(), ignored);
  return std::string(rest.substr(heading.size()));
}

std::string CodeCache::get(std::string_view key, const std::function<std::string()>& build) const {
  if (std::optional<std::string> kept = find(key)) return std::move(*kept);
  const fs::path file = file_of(key);
  const std::string heading = heading_of(key);
  std::string code = build();
  if (file.empty() || digest_size + heading.size() + code.size() > limit_bytes_ / shares)
    return code;
  try {
    detail::write_at_once(
        file, [&](std::ostream& out) { out << digest(heading + code) << heading << code; });
    evict(file.parent_path(), limit_bytes_ / shares);
  } catch (const FileError&) {
    // A full disk costs only the time to build the code again.
  }
  return code;
}

}  // namespace bk::plugin
