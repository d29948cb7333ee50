#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>
#include <fstream>

/// Whether a .mat file ends within a variable, which libmatio 1.6 takes for the end of the file.
/// These follow the lengths that the variables declare.
namespace bk::matlab {

/// The next four bytes.
inline std::uint32_t read_word(std::istream& file, bool little_endian) {
  std::array<char, 4> bytes{};
  file.read(bytes.data(), bytes.size());
  if (little_endian) std::ranges::reverse(bytes);
  std::uint32_t word = 0;
  for (const char byte : bytes) word = word << 8U | static_cast<unsigned char>(byte);
  return word;
}

/// Each variable starts with five words: a type, whose decimal digits give the byte order and the
/// element, its rows, its columns, whether it is complex, and the length of its name.
inline bool is_cut_short_in_version_4(const std::filesystem::path& path) {
  constexpr std::array<int, 10> element_bytes{8, 4, 4, 2, 2, 1};
  std::ifstream file(path, std::ios::binary);
  const bool little_endian = read_word(file, true) < 1000;
  const auto size = static_cast<double>(std::filesystem::file_size(path));
  double end = 0;  // A damaged file's sizes could overflow an integer.
  while (end < size) {
    file.seekg(static_cast<std::streamoff>(end));
    std::array<std::uint32_t, 5> words{};
    for (std::uint32_t& word : words) word = read_word(file, little_endian);
    const auto [type, rows, columns, is_complex, name_bytes] = words;
    const double parts = is_complex != 0 ? 2 : 1;
    end += 20.0 + name_bytes + parts * rows * columns * element_bytes[type / 10 % 10];
  }
  return end > size;
}

/// For versions 5 to 7. A header of 128 bytes ends in a mark of the byte order, and each variable
/// starts with two words: its type, and the length of the rest.
inline bool is_cut_short_in_version_5(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  const bool little_endian = file.seekg(126).get() == 'I';
  const std::uintmax_t size = std::filesystem::file_size(path);
  std::uintmax_t end = 128;
  while (end + 8 <= size) {
    file.seekg(static_cast<std::streamoff>(end + 4));
    end += 8 + std::uintmax_t{read_word(file, little_endian)};
  }
  return end >= size + 8;  // Less may be only the last variable's padding.
}

}  // namespace bk::matlab
