#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>

#include "bk/tensor.hpp"

/// Pictures of a signed field: blue at -limit, white at 0 and red at +limit.
namespace bk::cli {

void save_png(const std::filesystem::path& path, const Tensor& field, double limit);

/// An animation of `frame(0)` to `frame(count - 1)`, at 25 frames a second, that loops.
void save_gif(const std::filesystem::path& path, const Shape& shape, double limit,
              std::int64_t count, const std::function<Tensor(std::int64_t)>& frame);

}  // namespace bk::cli
