#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string_view>

namespace bk::cli {

/// The contents of a file, unpacked if it is in gzip's format, and then at least `padding` zeros. A
/// plain file is mapped, so only the parts that are used are read.
class FileBytes {
 public:
  FileBytes(const std::filesystem::path& path, std::size_t padding);

  std::string_view view() const { return {memory_.get(), size_}; }

 private:
  void reserve_zeros(std::size_t count);

  std::shared_ptr<char> memory_;
  std::size_t size_ = 0;
};

}  // namespace bk::cli
