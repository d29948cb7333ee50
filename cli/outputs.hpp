#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

/// The files that a command writes. Each path is checked before the work, and after it all of the
/// files are replaced or none. An empty path stands for an option that is not given.
namespace bk::cli {

void check_extension(std::string_view option, const std::filesystem::path& path,
                     const std::vector<std::string>& extensions);

/// Refuses a path that cannot be written. Only rank 0 tries it, since it alone writes.
void check_output(std::string_view option, const std::filesystem::path& path);

/// The same for `files` in a folder that need not exist yet. It makes nothing.
void check_output_folder(std::string_view option, const std::filesystem::path& folder,
                         const std::vector<std::string>& files);

/// The files that `save` writes replace the old ones together. After a failure or Ctrl-C, none has.
void save_outputs(const std::function<void()>& save);

/// Makes a folder and its parents, and at its end removes those that it made if they are empty.
class OutputFolder {
 public:
  explicit OutputFolder(const std::filesystem::path& path);
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;
  ~OutputFolder() { remove_empty(); }

 private:
  void remove_empty() const;

  std::vector<std::filesystem::path> made_;  ///< The innermost first.
};

}  // namespace bk::cli
