#include "src/io/npy.hpp"

#include <algorithm>

#include "bk/io.hpp"
#include "bk/ops/shape.hpp"
#include "ops/operands.hpp"
#include "src/core/fail.hpp"
#include "src/core/graph.hpp"
#include "src/core/transform_levels.hpp"
#include "src/io/files.hpp"
#include "src/io/npy_header.hpp"

namespace bk {
namespace detail {
namespace {

/// A header of 16 axes takes under 500 bytes.
constexpr std::uint32_t max_header_length = 1U << 16;

class Reader {
 public:
  Reader(const ByteSource& source, std::uint64_t size) : source_(source), left_(size) {}

  NpyHeader header() {
    const std::string magic = text(std::min<std::uint64_t>(left_, 6));
    if (magic.starts_with('\x80')) fail<FileError>("it is a Python pickle, which is never loaded");
    if (magic.starts_with("PK"))
      fail<FileError>("it is a ZIP archive, perhaps an .npz, and not a .npy file");
    if (magic != "\x93NUMPY")
      fail<FileError>("it is not a .npy file: it does not start with \\x93NUMPY");
    const std::uint32_t version = number(1);
    if (number(1) != 0 || version < 1 || version > 3)
      fail<FileError>("its format version is not 1.0, 2.0 or 3.0");
    const std::uint32_t length = number(version == 1 ? 2 : 4);
    if (length > max_header_length)
      fail<FileError>("its header has {} bytes, and the limit is {}", length, max_header_length);
    return parse_npy_header(text(length));
  }

  std::uint64_t left() const { return left_; }

 private:
  std::string text(std::uint64_t length) {
    if (length > left_) fail<FileError>("it ends within its header");
    std::string read(length, '\0');
    source_(std::as_writable_bytes(std::span(read)));
    left_ -= length;
    return read;
  }

  std::uint32_t number(std::uint64_t length) {
    const std::string little_endian = text(length);
    std::uint32_t value = 0;
    for (std::size_t i = length; i-- > 0;)
      value = value << 8 | static_cast<unsigned char>(little_endian[i]);
    return value;
  }

  const ByteSource& source_;
  std::uint64_t left_;
};

}  // namespace

void read_bytes(std::istream& stream, std::span<std::byte> bytes) {
  if (!stream.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes)))
    fail<FileError>("reading it failed");
}

NpyHeader read_npy_header(const ByteSource& source, std::uint64_t size) {
  Reader reader(source, size);
  const NpyHeader header = reader.header();
  const std::size_t bytes =
      static_cast<std::size_t>(element_count(header.shape)) * itemsize(header.dtype);
  if (bytes > reader.left()) {
    fail<FileError>("its header claims {}{}, which is {} bytes, but only {} follow",
                    name(header.dtype), to_string(header.shape), bytes, reader.left());
  }
  return header;
}

Tensor read_npy_elements(const ByteSource& source, NpyHeader header, Device& device) {
  const std::size_t bytes =
      static_cast<std::size_t>(element_count(header.shape)) * itemsize(header.dtype);
  if (header.fortran_order) std::ranges::reverse(header.shape);
  const Tensor stored = allocate_tensor(header.shape, header.dtype,
                                        device.info().host_memory ? device : host_device());
  const std::span elements(data_of(stored).memory, bytes);
  source(elements);
  const std::size_t word = itemsize(real_dtype(header.dtype));
  for (std::size_t at = 0; header.swapped && at < bytes; at += word)
    std::ranges::reverse(elements.subspan(at, word));
  // NumPy takes any byte but 0 for true, and kernels only 1.
  if (header.dtype == bool_)
    std::ranges::replace_if(
        elements, [](std::byte b) { return b != std::byte{0}; }, std::byte{1});
  return header.fortran_order ? permute_dims(stored.to(device)) : stored.to(device);
}

Tensor read_npy(const ByteSource& source, std::uint64_t size, Device& device) {
  return read_npy_elements(source, read_npy_header(source, size), device);
}

Tensor on_host(const Tensor& x) {
  const Tensor& values = readable("saving", x);
  const TracePause pause;
  return contiguous(values).to(host_device());
}

std::span<const char> bytes_of(const Tensor& host_tensor) {
  const TensorData& data = data_of(host_tensor);
  return {reinterpret_cast<const char*>(data.first()),
          static_cast<std::size_t>(data.size) * itemsize(data.dtype)};
}

}  // namespace detail

using namespace detail;

namespace {

void write_elements(std::ostream& stream, const Tensor& x) {
  const Tensor elements = on_host(x);
  stream.write(bytes_of(elements).data(), std::ssize(bytes_of(elements)));
}

}  // namespace

Tensor load_npy(const std::filesystem::path& path, Device& device) {
  InputFile file(path);
  const auto source = [&](std::span<std::byte> bytes) { read_bytes(file.stream, bytes); };
  return naming_file(path.string(), [&] { return read_npy(source, file.size, device); });
}

void save_npy(const std::filesystem::path& path, const Tensor& x) {
  write_atomically(path, [&](std::ostream& stream) {
    write_elements(stream << npy_preamble(x.dtype(), x.shape()), x);
  });
}

void save_npy(const std::filesystem::path& path, std::int64_t count,
              const std::function<Tensor(std::int64_t)>& layer) {
  if (count < 1)
    fail<ValueError>("save_npy: the count of layers is {}, and must be at least 1", count);
  write_atomically(path, [&](std::ostream& stream) {
    std::string first;
    for (std::int64_t position = 0; position < count; ++position) {
      const Tensor x = layer(position);
      if (position == 0) {
        Shape shape = x.shape();
        shape.insert(0, count);
        stream << npy_preamble(x.dtype(), shape);
        first = describe(x);
      }
      if (describe(x) != first)
        fail<ValueError>("save_npy: layer {} is {}, and the first was {}", position, describe(x),
                         first);
      write_elements(stream, x);
    }
  });
}

}  // namespace bk
