#include "src/model/tensor_formats.hpp"

#include <algorithm>
#include <bit>

#include "bk/io.hpp"
#include "bk/model.hpp"
#include "bk/ops/creation.hpp"
#include "bk/ops/elementwise.hpp"
#include "src/core/fail.hpp"
#include "src/core/layout.hpp"
#include "src/core/printable.hpp"
#include "src/core/registry.hpp"
#include "src/io/files.hpp"
#include "src/model/small_types.hpp"

namespace bk::detail::onnx {
namespace {

static_assert(std::endian::native == std::endian::little, "ONNX's raw data is little-endian.");

/// In the order of `all_dtypes`.
constexpr std::array<int, all_dtypes.size()> codes{9,  3,  5,  6, 7,  2,  4, 12,
                                                   13, 10, 16, 1, 11, 14, 15};

}  // namespace

DType dtype_of_code(std::int64_t code) {
  const auto* found = std::ranges::find(codes, code);
  if (found != codes.end()) return all_dtypes[found - codes.begin()];
  if (code <= 0) fail<FileError>("{} is not the number of an element type", code);
  if (code == 8) fail<UnsupportedError>("tensors of strings");
  if (const SmallType* small = find_small_type(code)) fail<UnsupportedError>("{}", small->name);
  fail<UnsupportedError>("element type {}", code);
}

int code_of(DType dtype) { return codes[static_cast<std::size_t>(dtype)]; }

std::uint64_t byte_count(const Shape& shape, DType dtype) {
  if (std::ranges::any_of(shape, [](std::int64_t size) { return size < 0; }))
    fail<FileError>("the shape {} has a negative size", to_string(shape));
  return static_cast<std::uint64_t>(element_count(shape)) * itemsize(dtype);
}

Tensor tensor_of_bytes(std::string_view bytes, const Shape& shape, DType dtype) {
  if (byte_count(shape, dtype) != bytes.size())
    fail<FileError>("{}{} takes {} bytes, but there are {}", name(dtype), to_string(shape),
                    byte_count(shape, dtype), bytes.size());
  return from_bytes(std::as_bytes(std::span(bytes)), shape, dtype, host_device());
}

std::string bytes_of_tensor(const Tensor& x) {
  std::string bytes(byte_count(x.shape(), x.dtype()), '\0');
  x.copy_bytes_to(std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

Tensor read_connx_data(const std::filesystem::path& file) {
  InputFile input(file);
  return naming_file(file.string(), [&] {
    const std::string contents = input.contents(input.size);
    std::string_view rest = contents;
    const auto next = [&] {
      std::uint32_t word = 0;
      if (rest.size() < sizeof word) fail<FileError>("its header is cut short");
      rest.remove_prefix(rest.copy(reinterpret_cast<char*>(&word), sizeof word));
      return word;
    };
    const std::uint32_t code = next(), rank = next();
    if (code > 255 || rank > max_rank)
      fail<FileError>("it is no CONNX tensor of up to {} axes: its type is {} and its rank {}",
                      max_rank, code, rank);
    Shape shape;
    for (std::uint32_t axis = 0; axis < rank; ++axis) shape.push_back(next());
    return tensor_of_bytes(rest, shape, dtype_of_code(code));
  });
}

void write_connx_data(const std::filesystem::path& file, const Tensor& x) {
  std::vector header{static_cast<std::uint32_t>(code_of(x.dtype())),
                     static_cast<std::uint32_t>(x.ndim())};
  for (const std::int64_t size : x.shape()) {
    if (size > UINT32_MAX)
      fail<FileError>("cannot write {}: an axis of {} is too long for the format", file.string(),
                      describe(x));
    header.push_back(static_cast<std::uint32_t>(size));
  }
  write_atomically(file, [&](std::ostream& stream) {
    stream.write(reinterpret_cast<const char*>(header.data()), 4 * std::ssize(header))
        << bytes_of_tensor(x);
  });
}

}  // namespace bk::detail::onnx

namespace bk {
namespace {

enum class Format { npy, npz, pb, data };

Format format_of(const std::filesystem::path& path) {
  std::string extension = path.extension().string();
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (extension == ".npy") return Format::npy;
  if (extension == ".npz") return Format::npz;
  if (extension == ".pb") return Format::pb;
  if (extension == ".data") return Format::data;
  detail::fail<FileError>("{}: the name of a tensor's file must end in .npy, .pb or .data, or .npz",
                          path.string());
}

Tensor only_member(const std::filesystem::path& path, Device& device) {
  const Archive archive = load_npz(path, device);
  if (archive.tensors().size() == 1) return archive.tensors().begin()->second;
  std::string names;
  for (const auto& member : archive.tensors())
    names += (names.empty() ? ": " : ", ") + detail::printable(member.first);
  detail::fail<FileError>(
      "{}: it has {} tensors, and not one{}. Take one by its name, or use load_npz", path.string(),
      archive.tensors().size(), names);
}

}  // namespace

Tensor load_tensor(const std::filesystem::path& path, Device& device) {
  const Format format = format_of(path);
  if (format == Format::npy) return load_npy(path, device);
  if (format == Format::npz) return only_member(path, device);
  return (format == Format::pb ? detail::onnx::read_pb : detail::onnx::read_connx_data)(path).to(
      device);
}

void save_tensor(const std::filesystem::path& path, const Tensor& x) {
  const Format format = format_of(path);
  if (format == Format::npy) return save_npy(path, x);
  if (format == Format::npz) return save_npz(path, {{"arr_0", x}});
  (format == Format::pb ? detail::onnx::write_pb : detail::onnx::write_connx_data)(path, x);
}

}  // namespace bk
