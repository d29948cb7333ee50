// Reading a .npy file one layer at a time.

#include <algorithm>
#include <vector>

#include "bk/io.hpp"
#include "bk/ops/shape.hpp"
#include "src/core/fail.hpp"
#include "src/core/layout.hpp"
#include "src/io/files.hpp"
#include "src/io/npy.hpp"

namespace bk {

using namespace detail;

struct NpyReader::State {
  State(const std::filesystem::path& path, Device& target)
      : name(path.string()), file(path), device(target) {}

  /// Fills `bytes` from `offset` within the elements.
  void read(std::int64_t offset, std::span<std::byte> bytes) {
    file.stream.clear();
    read_bytes(file.stream.seekg(start + offset), bytes);
  }

  /// Fills `bytes` with runs of `length`, which are `stride` apart from `offset` on.
  void read_runs(std::int64_t offset, std::int64_t length, std::int64_t stride,
                 std::span<std::byte> bytes) {
    // Reading through a short gap is quicker than seeking past it.
    const std::int64_t at_once =
        stride - length <= 8192 ? std::max<std::int64_t>((1 << 20) / stride, 1) : 1;
    const std::int64_t runs = std::ssize(bytes) / length;
    std::vector<std::byte> piece;
    for (std::int64_t run = 0; run < runs; run += at_once) {
      const std::int64_t count = std::min(at_once, runs - run);
      piece.resize((count - 1) * stride + length);
      read(offset + run * stride, piece);
      for (std::int64_t i = 0; i < count; ++i)
        std::copy_n(&piece[i * stride], length, &bytes[(run + i) * length]);
    }
  }

  /// Makes `held` the layers from `position` on that are read together.
  void hold(std::int64_t position) {
    const std::int64_t layers = header.shape[0], item = itemsize(header.dtype);
    const std::int64_t layer_bytes = element_count(header.shape) / layers * item;
    const bool interleaved = header.fortran_order && layer_bytes > 0;
    NpyHeader part = header;
    part.shape[0] =
        interleaved ? std::clamp<std::int64_t>((32 << 20) / layer_bytes, 1, layers - position) : 1;
    const auto source = [&](std::span<std::byte> bytes) {
      interleaved ? read_runs(position * item, part.shape[0] * item, layers * item, bytes)
                  : read(position * layer_bytes, bytes);
    };
    held = {};  // Its memory serves the next ones.
    held = naming_file(name, [&] { return read_npy_elements(source, part, device); });
    first_held = position;
  }

  std::string name;
  InputFile file;
  Device& device;
  NpyHeader header;
  std::int64_t start = 0;  ///< Of the elements in the file.
  Tensor held;
  std::int64_t first_held = 0;
};

NpyReader::NpyReader(const std::filesystem::path& path, Device& device)
    : state_(std::make_shared<State>(path, device)) {
  InputFile& file = state_->file;
  const auto source = [&](std::span<std::byte> bytes) { read_bytes(file.stream, bytes); };
  state_->header = naming_file(state_->name, [&] { return read_npy_header(source, file.size); });
  state_->start = file.stream.tellg();
}

const Shape& NpyReader::shape() const { return state_->header.shape; }

DType NpyReader::dtype() const { return state_->header.dtype; }

Tensor NpyReader::layer(std::int64_t position) {
  State& state = *state_;
  if (shape().empty() || position < -shape()[0] || position >= shape()[0])
    fail<IndexError>("{}: the shape {} has no layer {}", state.name, to_string(shape()), position);
  if (position < 0) position += shape()[0];
  if (!state.held.has_value() || position < state.first_held ||
      position >= state.first_held + state.held.shape(0))
    state.hold(position);
  return contiguous(state.held[position - state.first_held]);
}

}  // namespace bk
