// Correlation that pads its input a chunk at a time, in the cache.

#include <algorithm>
#include <array>
#include <cstring>

#include "correlation.hpp"

namespace bk::cpu {
namespace {

using plugin::PaddedCorrelation;
using std::int64_t;

class Padded final : public RowWork {
 public:
  Padded(const PaddedCorrelation& work, std::unique_ptr<RowWork> plain, Context& context)
      : work_(work),
        plain_(std::move(plain)),
        context_(context),
        pixel_bytes_(work.groups * work.in * static_cast<int64_t>(itemsize(work.dtype))),
        window_(row_offset(work, work.kernel[0] * work.kernel[1] - 1) * work.input[2] +
                (work.kernel[2] - 1) * work.dilation[2] + 1),
        rows_(plain_->rows()) {
    // Neighbouring chunks both copy what a window spans.
    constexpr int64_t chunk_bytes = int64_t{128} << 10;
    rows_.min_run = std::max(rows_.min_run, 2 * window_ / volume(work.stride));
    chunk_ = std::max(rows_.min_run, chunk_bytes / pixel_bytes_ / volume(work.stride));
  }

  void launch(const plugin::Arguments& arguments) const override {
    const int64_t units = (rows_.count - 1) / rows_.unit + 1;
    const auto row_bytes = rows_.length * static_cast<int64_t>(itemsize(work_.dtype));
    context_.parallel_for(units, rows_.cost, [&](int64_t begin, int64_t end) {
      const int64_t chunks =
          std::clamp<int64_t>((end - begin) * rows_.unit / chunk_, 1, end - begin);
      const auto edge = [&](int64_t chunk) {
        return std::min((begin + (end - begin) * chunk / chunks) * rows_.unit, rows_.count);
      };
      for (int64_t chunk = 0; chunk < chunks; ++chunk)
        compute_rows(arguments.buffers.data(), edge(chunk), edge(chunk + 1),
                     static_cast<std::byte*>(arguments.buffers[2]) + edge(chunk) * row_bytes);
    });
  }

  Rows rows() const override { return rows_; }

  void compute_rows(void* const* operands, int64_t begin, int64_t end,
                    void* result) const override {
    const auto [first_result, results_end] = plain_->rows_worked_on(begin, end);
    const int64_t first = corner_of(first_result), stop = corner_of(results_end - 1) + window_;
    const Scratch scratch(context_.allocator(), (stop - first) * pixel_bytes_);
    copy_padded(static_cast<const std::byte*>(operands[0]), first, stop, scratch.data());
    const std::array<void*, 2> padded{origin_of(scratch.data(), first * pixel_bytes_), operands[1]};
    plain_->compute_rows(padded.data(), begin, end, result);
  }

  std::unique_ptr<RowWork> with_constant(const void* weights) const override {
    std::unique_ptr<RowWork> plain = plain_->with_constant(weights);
    return plain ? std::make_unique<Padded>(work_, std::move(plain), context_) : nullptr;
  }

 private:
  /// The first padded pixel of a result's window.
  int64_t corner_of(int64_t pixel) const {
    return first_input_row(work_, pixel / work_.output[2]) * work_.input[2] +
           pixel % work_.output[2] * work_.stride[2];
  }

  int64_t size_of(int axis) const {
    return work_.input[axis] - std::ssize(work_.before[axis]) - std::ssize(work_.after[axis]);
  }

  /// Negative for zeros.
  int64_t source_of(int axis, int64_t position) const {
    const int64_t within = position - std::ssize(work_.before[axis]);
    if (within < 0) return work_.before[axis][position];
    return within < size_of(axis) ? within : work_.after[axis][within - size_of(axis)];
  }

  void copy_padded(const std::byte* x, int64_t first, int64_t stop, std::byte* place) const {
    const int64_t width = work_.input[2], inside = std::ssize(work_.before[2]);
    for (int64_t row = first / width; row * width < stop; ++row) {
      const int64_t plane = row / work_.input[1], depth = source_of(0, plane % work_.input[0]),
                    height = source_of(1, row % work_.input[1]);
      const int64_t start =
          ((plane / work_.input[0] * size_of(0) + depth) * size_of(1) + height) * size_of(2);
      const int64_t end = std::min(stop - row * width, width);
      for (int64_t column = std::max<int64_t>(first - row * width, 0); column < end;) {
        const int64_t source = source_of(2, column);
        const int64_t count =
            column < inside ? 1 : std::max<int64_t>(std::min(end, inside + size_of(2)) - column, 1);
        if (std::min({depth, height, source}) < 0) {
          std::memset(place, 0, count * pixel_bytes_);
        } else {
          std::memcpy(place, x + (start + source) * pixel_bytes_, count * pixel_bytes_);
        }
        column += count;
        place += count * pixel_bytes_;
      }
    }
  }

  PaddedCorrelation work_;
  std::unique_ptr<RowWork> plain_;
  Context& context_;
  int64_t pixel_bytes_;
  int64_t window_;  ///< The padded pixels from the first of a window to its last.
  Rows rows_;
  int64_t chunk_;
};

}  // namespace

std::unique_ptr<plugin::Work> prepare(const PaddedCorrelation& work, Context& context) {
  // With few pixels, threads do better to share the filters.
  if (work.batch * volume(work.output) <= work.groups * work.out) return nullptr;
  std::unique_ptr<RowWork> plain = prepare_by_channels(work, context);
  if (!plain) plain = prepare_by_filters(work, context);
  return plain ? std::make_unique<Padded>(work, std::move(plain), context) : nullptr;
}

}  // namespace bk::cpu
