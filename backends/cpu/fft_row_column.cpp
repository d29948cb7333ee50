#include "fft_row_column.hpp"

#include <algorithm>
#include <array>
#include <functional>

namespace bk::cpu {
namespace {

using std::int64_t;

constexpr int64_t min_side = 128;
/// Columns are copied out in strips this many bytes wide, which is two cache lines.
constexpr int64_t strip_bytes = 128;

FftPlan plan_line(const plugin::Fft& work, int64_t length, Context& context) {
  const std::size_t bytes = 2 * itemsize(work.precision) * length;
  const Scratch input(context.allocator(), bytes), output(context.allocator(), bytes);
  return {{work.kind, work.precision, {length}, {0}},
          1,
          Planning::measured,
          input.data(),
          output.data()};
}

}  // namespace

bool RowColumnFft::suits(const plugin::Fft& work) {
  const int rank = work.shape.size();
  if (is_real(work.kind) || work.axes.size() != 2 || std::ranges::min(work.axes) != rank - 2)
    return false;
  const int64_t rows = work.shape[rank - 2], columns = work.shape[rank - 1];
  // Every row must be aligned as the first is.
  return std::ranges::count(work.shape, 1) == rank - 2 && std::min(rows, columns) >= min_side &&
         (work.precision == float64 || columns % 2 == 0);
}

RowColumnFft::RowColumnFft(const plugin::Fft& work, Context& context)
    : precision_(work.precision),
      rows_(work.shape[work.shape.size() - 2]),
      columns_(work.shape.back()),
      of_row_(plan_line(work, columns_, context)),
      of_column_(plan_line(work, rows_, context)) {}

template <class Element>
void RowColumnFft::transform(Element* input, Element* output, int threads, Context& context) const {
  const auto transform_rows = [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row)
      of_row_.execute(input + row * columns_, output + row * columns_);
  };
  run_on_pool(rows_, threads, std::cref(transform_rows));

  constexpr int64_t width = strip_bytes / sizeof(Element);
  // The gap keeps the copied columns from falling into the same cache sets.
  const int64_t pitch = (rows_ + 15) / 16 * 16 + 8;
  const auto transform_strips = [&](int64_t begin, int64_t end) {
    const Scratch scratch(context.allocator(), 2 * width * pitch * sizeof(Element));
    auto* const before = reinterpret_cast<Element*>(scratch.data());
    Element* const after = before + width * pitch;
    const auto transform_strip = [&, rows = rows_, columns = columns_](Element* strip, auto count) {
      for (int64_t row = 0; row < rows; ++row) {
        for (int64_t i = 0; i < count; ++i) before[i * pitch + row] = strip[row * columns + i];
      }
      for (int64_t i = 0; i < count; ++i) of_column_.execute(before + i * pitch, after + i * pitch);
      for (int64_t row = 0; row < rows; ++row) {
        for (int64_t i = 0; i < count; ++i) strip[row * columns + i] = after[i * pitch + row];
      }
    };
    for (int64_t column = begin * width; column < end * width; column += width) {
      column + width <= columns_
          ? transform_strip(output + column, std::integral_constant<int64_t, width>())
          : transform_strip(output + column, columns_ - column);
    }
  };
  run_on_pool((columns_ - 1) / width + 1, threads, std::cref(transform_strips));
}

void RowColumnFft::execute(void* input, void* output, int threads, Context& context) const {
  using Single = std::array<float, 2>;
  using Double = std::array<double, 2>;
  precision_ == float32
      ? transform(static_cast<Single*>(input), static_cast<Single*>(output), threads, context)
      : transform(static_cast<Double*>(input), static_cast<Double*>(output), threads, context);
}

}  // namespace bk::cpu
