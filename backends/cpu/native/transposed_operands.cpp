#include "transposed_operands.hpp"

#include <algorithm>

#include "bk/plugin/analysis.hpp"
#include "row_work.hpp"
#include "transpose.hpp"

namespace bk::cpu::native {
namespace {

using plugin::axis_bit;
using plugin::Geometry;
using plugin::has_axis;
using plugin::Kernel;

/// A smaller operand stays in the cache in whatever order it is read.
constexpr int64_t min_transposed_points = int64_t{1} << 15;
/// Shorter rows and columns are read well enough where they are.
constexpr int64_t min_transposed_side = 16;
/// What a band takes of each row of an operand.
constexpr int64_t band_run_bytes = 256;
/// The length of a band that is cut along the copies' rows. It is a multiple of any vector's.
constexpr int64_t long_band = 256;
/// A band of this size stays in a core's own cache.
constexpr int64_t cached_band_bytes = int64_t{512} << 10;
constexpr int64_t max_band_bytes = int64_t{8} << 20;

/// The outer axis along which an access is contiguous, or -1.
int contiguous_axis(const Kernel& kernel, const Geometry& geometry, int access) {
  for (int axis = 0; axis < kernel.rank; ++axis) {
    if (has_axis(kernel.outer, axis) && geometry.stride(access, axis) == 1 &&
        geometry.extent(axis) >= min_transposed_side)
      return axis;
  }
  return -1;
}

bool is_stored(const plugin::Sink& sink) {
  return sink.kind == plugin::SinkKind::store && sink.index == plugin::no_value;
}

template <std::size_t size>
void transpose_bytes(const std::byte* from, int64_t from_pitch, int64_t rows, int64_t columns,
                     std::byte* to, int64_t to_pitch) {
  using Element = std::array<std::byte, size>;
  transpose(reinterpret_cast<const Element*>(from), from_pitch, rows, columns,
            reinterpret_cast<Element*>(to), to_pitch);
}

}  // namespace

std::unique_ptr<TransposedOperands> TransposedOperands::of(const Kernel& kernel) {
  const Geometry geometry(kernel.rank, kernel.fixed_sizes);
  if (kernel.outer != plugin::first_axes(kernel.rank)) return nullptr;
  const auto is_large = [&](int access) {
    return geometry.points(kernel.access(access).axes) > min_transposed_points;
  };
  std::vector<int> loads;
  for (const plugin::Value& value : kernel.values) {
    if (value.op == plugin::Op::load && value.operands[0] == plugin::no_value &&
        is_large(value.access) && std::ranges::count(loads, value.access) == 0)
      loads.push_back(value.access);
  }
  if (loads.empty()) return nullptr;
  const auto stored = std::ranges::find_if(kernel.sinks, is_stored);
  const int along =
      contiguous_axis(kernel, geometry, stored != kernel.sinks.end() ? stored->access : loads[0]);
  if (along < 0) return nullptr;

  std::vector<Operand> operands;
  AxisMask common = kernel.outer;
  for (const int access : loads) {
    const int crossing = contiguous_axis(kernel, geometry, access);
    if (crossing < 0 || std::abs(geometry.stride(access, along)) < min_transposed_side) continue;
    operands.push_back({access, crossing});
    common &= kernel.access(access).axes;
  }
  if (operands.empty()) return nullptr;

  // The longest rows are best, as long as the band stays in the cache.
  std::unique_ptr<TransposedOperands> best;
  for (int banded = 0; banded < kernel.rank; ++banded) {
    if (!has_axis(common, banded) || (best && best->scratch_bytes_ <= cached_band_bytes)) continue;
    std::unique_ptr<TransposedOperands> trial(
        new TransposedOperands(kernel, operands, along, banded));
    if (trial->plan_ && (!best || trial->scratch_bytes_ < best->scratch_bytes_))
      best = std::move(trial);
  }
  return best;
}

TransposedOperands::TransposedOperands(const Kernel& kernel, std::vector<Operand> operands,
                                       int along, int banded)
    : given_(kernel),
      reading_copies_(kernel),
      operands_(std::move(operands)),
      along_(along),
      banded_(banded),
      band_length_(banded == along ? long_band : 1) {
  const Geometry geometry(kernel.rank, kernel.fixed_sizes);
  for (const Operand& operand : operands_) {
    if (operand.crossing == banded)
      band_length_ =
          std::max<int64_t>(band_length_, band_run_bytes / itemsize(kernel.dtype(operand.access)));
  }
  const auto length_of = [&](int axis) {
    return std::min(geometry.extent(axis), axis == banded ? band_length_ : INT64_MAX);
  };
  for (Operand& operand : operands_) {
    const DType dtype = kernel.dtype(operand.access);
    reading_copies_.accesses[operand.access].buffer =
        static_cast<int>(reading_copies_.buffers.size());
    reading_copies_.buffers.push_back(dtype);
    int64_t* const record = reading_copies_.fixed_sizes.data() + kernel.rank +
                            int64_t{operand.access} * (Geometry::record_header + kernel.rank);
    int64_t* const strides = record + Geometry::record_header;
    record[0] = 0;
    strides[along] = 1;
    // An odd number of cache lines apart, rows fall into different sets of the cache.
    const int64_t line = 64 / static_cast<int64_t>(itemsize(dtype));
    int64_t count = (((length_of(along) - 1) / line + 1) | 1) * line;
    for (int axis = kernel.rank - 1; axis >= 0; --axis) {
      if (axis == along || !has_axis(kernel.access(operand.access).axes, axis)) continue;
      strides[axis] = std::exchange(count, count * length_of(axis));
    }
    operand.start = scratch_bytes_;
    scratch_bytes_ += count * static_cast<int64_t>(itemsize(dtype));
  }
  const int64_t bands = (geometry.extent(banded) - 1) / band_length_ + 1;
  if (scratch_bytes_ > max_band_bytes || (bands < 4 && banded != operands_[0].crossing)) return;

  std::optional<Plan> plan = choose_plan(reading_copies_).plan;
  if (!plan || plan->strip_trips != 0 || plan->vector != axis_bit(along) ||
      has_axis(plan->unrolled, banded))
    return;
  // Sums are planned around the loop that threads share.
  if (plan->parallel_axis != banded && !std::ranges::all_of(kernel.sinks, is_stored)) return;
  plan->parallel_axis = banded;
  // The work sets the number of blocks of partial sums, each of which should be a band or more.
  plan->work = std::min(2 * plan->work, static_cast<double>(bands) * parallel_work / 2);
  plan_.emplace(std::move(*plan));
}

void TransposedOperands::run_in_bands(const plugin::Arguments& arguments, int64_t begin,
                                      int64_t end, Context& context, const Run& run) const {
  const Scratch scratch(context.allocator(), scratch_bytes_);
  std::vector<void*> buffers(arguments.buffers.begin(), arguments.buffers.end());
  buffers.resize(reading_copies_.buffers.size());
  const Geometry source(given_.rank, given_.fixed_sizes);
  const int64_t lanes = plan_->lanes[banded_], band_trips = band_length_ / lanes;
  while (begin < end) {
    const int64_t stop = std::min((begin / band_trips + 1) * band_trips, end);
    const int64_t first = begin * lanes;
    for (const Operand& operand : operands_) {
      const int access = operand.access;
      const auto size = static_cast<int64_t>(itemsize(given_.dtype(access)));
      std::byte* const place = scratch.data() + operand.start;
      copy(operand,
           static_cast<const std::byte*>(buffers[given_.access(access).buffer]) +
               (source.offset(access) + first * source.stride(access, banded_)) * size,
           0, std::min(stop * lanes, source.extent(banded_)) - first, place);
      buffers[reading_copies_.access(access).buffer] =
          origin_of(place, first * plan_->geometry.stride(access, banded_) * size);
    }
    run({buffers, arguments.scalars}, std::exchange(begin, stop), stop);
  }
}

// NOLINTNEXTLINE(misc-no-recursion): once for each axis.
void TransposedOperands::copy(const Operand& operand, const std::byte* from, int axis,
                              int64_t band_length, std::byte* to) const {
  const Geometry source(given_.rank, given_.fixed_sizes), &target = plan_->geometry;
  const int access = operand.access;
  const auto size = static_cast<int64_t>(itemsize(given_.dtype(access)));
  const auto length_of = [&](int one) { return one == banded_ ? band_length : source.extent(one); };
  if (axis == given_.rank) {
    constexpr std::array by_size{transpose_bytes<1>, transpose_bytes<2>, transpose_bytes<4>,
                                 transpose_bytes<8>, transpose_bytes<16>};
    return by_size[std::countr_zero(static_cast<std::uint64_t>(size))](
        from, source.stride(access, along_), length_of(along_), length_of(operand.crossing), to,
        target.stride(access, operand.crossing));
  }
  const bool repeats =
      axis != along_ && axis != operand.crossing && has_axis(given_.access(access).axes, axis);
  for (int64_t i = 0; i < (repeats ? length_of(axis) : 1); ++i)
    copy(operand, from + i * source.stride(access, axis) * size, axis + 1, band_length,
         to + i * target.stride(access, axis) * size);
}

}  // namespace bk::cpu::native
