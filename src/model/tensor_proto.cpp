// ONNX's TensorProto, whose elements may be raw bytes, a typed list or part of another file.

#include <charconv>
#include <protozero/pbf_writer.hpp>

#include "bk/io.hpp"
#include "src/core/printable.hpp"
#include "src/io/files.hpp"
#include "src/model/protobuf.hpp"
#include "src/model/small_types.hpp"
#include "src/model/tensor_formats.hpp"

namespace bk::detail::onnx {
namespace {

namespace fs = std::filesystem;
using Entries = std::map<std::string, std::string>;

void add_entry(Message message, Entries& entries) {
  std::string key, value;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case bytes_field(1): key = message.get_string(); break;
      case bytes_field(2): value = message.get_string(); break;
      default: message.skip();
    }
  }
  entries[key] = value;
}

std::uint64_t count_in(const Entries& entries, const std::string& key, std::uint64_t otherwise) {
  const auto found = entries.find(key);
  if (found == entries.end()) return otherwise;
  const std::string& text = found->second;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), otherwise);
  if (error != std::errc() || end != text.data() + text.size())
    fail<FileError>("the {} of its external data is \"{}\", and not a number", key,
                    printable(text));
  return otherwise;
}

/// Links are followed first. A model that is itself a link has two folders.
fs::path locate(const std::string& location, const fs::path& model) {
  std::error_code error;
  const fs::path folder = fs::canonical(fs::absolute(model, error).parent_path(), error);
  const fs::path found = fs::weakly_canonical(folder / location, error);
  const auto within = [&](const fs::path& top) {
    const fs::path relative = found.lexically_relative(top);
    return !relative.empty() && *relative.begin() != "..";
  };
  const bool plain = !location.empty() && location.find('\0') == std::string::npos &&
                     fs::path(location).is_relative();
  if (!plain || error || !(within(folder) || within(fs::canonical(model, error).parent_path())))
    fail<FileError>("its external data, \"{}\", must be a file within the model's folder",
                    printable(location));
  return found;
}

std::string external_bytes(Entries& entries, const fs::path& model, std::uint64_t needed) {
  if (model.empty())
    fail<FileError>("its data is in the file \"{}\", so the model must be read from its path",
                    printable(entries["location"]));
  const fs::path path = locate(entries["location"], model);
  InputFile input(path);
  const std::uint64_t offset = count_in(entries, "offset", 0),
                      length = count_in(entries, "length", needed);
  if (length != needed)
    fail<FileError>("it takes {} bytes, but its external data has {}", needed, length);
  if (offset > input.size || length > input.size - offset)
    fail<FileError>("{} has {} bytes, too few for {} from offset {}", path.string(), input.size,
                    length, offset);
  std::string bytes(length, '\0');
  if (!input.stream.seekg(static_cast<std::streamoff>(offset))
           .read(bytes.data(), std::ssize(bytes)))
    fail<FileError>("cannot read {}", path.string());
  return bytes;
}

template <class T>
void append_bytes(std::string& bytes, T value, std::size_t count = sizeof(T)) {
  bytes.append(reinterpret_cast<const char*>(&value), count);
}

}  // namespace

Tensor read_tensor_proto(Message message, const fs::path& file, std::string& name) {
  Integers sizes, integers;
  int64_t code = 0;
  bool external = false;
  std::string_view raw;
  std::string listed;
  Entries entries;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case varint_field(1):
      case bytes_field(1): append_integers(message, sizes); break;
      case varint_field(2): code = message.get_int64(); break;
      case float_field(4): append_bytes(listed, message.get_fixed32()); break;
      case double_field(10): append_bytes(listed, message.get_fixed64()); break;
      case bytes_field(4):
      case bytes_field(10): listed += get_bytes(message); break;
      case varint_field(5):
      case bytes_field(5):
      case varint_field(7):
      case bytes_field(7):
      case varint_field(11):
      case bytes_field(11): append_integers(message, integers); break;
      case bytes_field(8): name = message.get_string(); break;
      case bytes_field(9): raw = get_bytes(message); break;
      case bytes_field(13): add_entry(message.get_message(), entries); break;
      case varint_field(14): external = message.get_int64() == 1; break;
      default: message.skip();
    }
  }
  try {
    if (code == 0) fail<FileError>("it has no element type, so it may be no tensor");
    const SmallType* small = find_small_type(code);
    const DType dtype = small != nullptr ? uint8 : dtype_of_code(code);
    const Shape shape(sizes);
    // The lists of integers also hold the bits of 16-bit floats.
    for (const int64_t value : integers)
      append_bytes(listed, value, std::min(itemsize(dtype), sizeof value));
    if (external)
      listed = external_bytes(
          entries, file,
          small != nullptr ? packed_bytes(shape, small->bits) : byte_count(shape, dtype));
    const std::string_view bytes = external || raw.empty() ? std::string_view(listed) : raw;
    if (small == nullptr) return tensor_of_bytes(bytes, shape, dtype);
    // A list has an entry for each 6-bit float, and packs the other types as raw data does.
    const bool spaced = small->bits == 6 && !external && raw.empty();
    return unpack_small(bytes, shape, *small, spaced ? 8 : small->bits);
  } catch (const ValueError& error) {
    fail<FileError>("tensor \"{}\": {}", printable(name), error.what());
  } catch (const FileError& error) {
    if (name.empty()) throw;
    fail<FileError>("tensor \"{}\": {}", printable(name), error.what());
  }
}

Tensor read_pb(const fs::path& file) {
  InputFile input(file);
  return naming_file(file.string(), [&] {
    std::string name;
    return parse(input.contents(max_file_bytes), "ONNX tensor",
                 [&](Message message) { return read_tensor_proto(message, file, name); });
  });
}

void write_pb(const fs::path& file, const Tensor& x) {
  constexpr std::uint64_t max_header_bytes = 256;
  if (byte_count(x.shape(), x.dtype()) > max_file_bytes - max_header_bytes)
    fail<FileError>("cannot write {}: {} is over the format's 2 GiB. Use .npy", file.string(),
                    describe(x));
  std::string bytes;
  protozero::pbf_writer message(bytes);
  for (const int64_t size : x.shape()) message.add_int64(1, size);
  message.add_int32(2, code_of(x.dtype()));
  message.add_bytes(9, bytes_of_tensor(x));
  write_atomically(file, [&](std::ostream& stream) { stream << bytes; });
}

}  // namespace bk::detail::onnx
