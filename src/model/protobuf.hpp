#pragma once

#include <protozero/pbf_reader.hpp>
#include <string_view>
#include <vector>

#include "src/core/fail.hpp"

/// Shorthands over protozero. A reader switches on a field's number together with its wire type, so
/// that a field of the wrong type is skipped as an unknown one.
namespace bk::detail::onnx {

using Message = protozero::pbf_reader;
using Wire = protozero::pbf_wire_type;

constexpr std::uint32_t varint_field(std::uint32_t number) {
  return protozero::tag_and_type(number, Wire::varint);
}
constexpr std::uint32_t float_field(std::uint32_t number) {
  return protozero::tag_and_type(number, Wire::fixed32);
}
constexpr std::uint32_t double_field(std::uint32_t number) {
  return protozero::tag_and_type(number, Wire::fixed64);
}
/// Text, a message or a packed list.
constexpr std::uint32_t bytes_field(std::uint32_t number) {
  return protozero::tag_and_type(number, Wire::length_delimited);
}

inline std::string_view get_bytes(Message& message) {
  const protozero::data_view view = message.get_view();
  return {view.data(), view.size()};
}

/// Adds one field of a list of integers, packed or not.
inline void append_integers(Message& message, std::vector<std::int64_t>& list) {
  if (message.wire_type() == Wire::varint) return list.push_back(message.get_int64());
  for (const std::int64_t value : message.get_packed_int64()) list.push_back(value);
}

/// Calls `read` on the message in `bytes`, which should be a `what`.
template <class Read>
auto parse(std::string_view bytes, std::string_view what, Read read) {
  try {
    return read(Message(bytes.data(), bytes.size()));
  } catch (const protozero::exception& error) {
    if (bytes.starts_with("version https://git-lfs"))
      fail<FileError>("it is a Git LFS pointer, and not the {} itself", what);
    fail<FileError>("it is cut short, or is no {} ({})", what, error.what());
  }
}

}  // namespace bk::detail::onnx
