#include "outputs.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "bk/distributed.hpp"
#include "bk/io.hpp"
#include "progress.hpp"
#include "values.hpp"

namespace bk::cli {
namespace {

/// Of `path` and its parents, the innermost first.
std::vector<std::filesystem::path> missing_folders(const std::filesystem::path& path) {
  std::vector<std::filesystem::path> missing;
  std::error_code unknown;
  for (auto folder = path; folder.has_relative_path() && !std::filesystem::exists(folder, unknown);
       folder = folder.parent_path())
    missing.push_back(folder);
  return missing;
}

}  // namespace

void check_extension(std::string_view option, const std::filesystem::path& path,
                     const std::vector<std::string>& extensions) {
  if (!path.empty() && std::ranges::count(extensions, extension_of(path)) == 0)
    throw UsageError(fmt::format("{}: \"{}\" does not end in {}", option, path.string(),
                                 fmt::join(extensions, " or ")));
}

void check_output(std::string_view option, const std::filesystem::path& path) {
  if (path.empty() || distributed::rank() != 0) return;
  try {
    check_writable(path);
  } catch (const FileError& error) {
    std::error_code unknown;
    const std::filesystem::path folder = path.parent_path();
    const bool absent = !folder.empty() && std::filesystem::status(folder, unknown).type() ==
                                               std::filesystem::file_type::not_found;
    throw FileError(
        fmt::format("{}: {}{}", option, error.what(),
                    absent ? fmt::format(": there is no folder \"{}\"", folder.string()) : ""));
  }
}

void check_output_folder(std::string_view option, const std::filesystem::path& folder,
                         const std::vector<std::string>& files) {
  const std::vector<std::filesystem::path> missing = missing_folders(folder);
  if (missing.empty()) {
    for (const std::string& file : files) check_output(option, file);
  } else if (access((missing.back().parent_path() / ".").c_str(), W_OK | X_OK) != 0) {
    throw FileError(fmt::format("{}: cannot make the folder {}: {}", option, folder.string(),
                                std::strerror(errno)));
  }
}

void save_outputs(const std::function<void()>& save) {
  // This holds Ctrl-C back, so that it neither leaves drafts behind nor comes between two renames.
  const Progress progress;
  write_together([&] {
    save();
    Progress::stop_if_interrupted();
  });
}

OutputFolder::OutputFolder(const std::filesystem::path& path) : made_(missing_folders(path)) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (!error) return;
  remove_empty();
  throw FileError(fmt::format("cannot make the folder {}: {}", path.string(), error.message()));
}

void OutputFolder::remove_empty() const {
  for (const std::filesystem::path& folder : made_) rmdir(folder.c_str());
}

}  // namespace bk::cli
