#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace bk::detail {

/// The lines of a Matrix Market file, split into words. Errors give the file and the line.
class MtxText {
 public:
  MtxText(std::string name, std::string_view text);

  /// Moves to the next line that has words. After the first, comments are passed over.
  bool next_line();

  const std::vector<std::string_view>& words() const { return words_; }
  std::size_t bytes_left() const { return rest_.size(); }

  /// The word as an int64, uint64 or double.
  template <class T>
  T number(std::size_t word) const;

  [[noreturn]] void refuse(const std::string& problem) const;

 private:
  std::string name_;
  std::string_view rest_;
  std::int64_t line_ = 0;
  bool started_ = false;
  std::vector<std::string_view> words_;
};

}  // namespace bk::detail
