// Sparse products and the sums of scatters. cuSPARSE adds a row's terms plainly in their own type,
// so the error of a long row would grow with its length.

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "generator/expressions.hpp"
#include "work.hpp"

namespace bk::cuda {
namespace {

/// The threads that share each of `sums` sums of so many terms. Where x has narrow rows, neighbours
/// read neighbouring entries. Otherwise they read along a row, and share only to fill the device.
std::int64_t team_for(const Context& context, std::int64_t sums, std::int64_t terms,
                      std::int64_t width) {
  const std::int64_t wanted =
      std::max<std::int64_t>(width < 8 ? 32 : 1, context.resident_threads() / sums);
  return power_below(std::min<std::int64_t>({block_threads, wanted, terms / 4}));
}

}  // namespace

void sum_segments(Context& context, const SegmentedSum& sum, Weights weights, DType type,
                  std::int64_t longest) {
  const std::string arguments =
      fmt::format("<{}, Weights({})>", type_name(type), static_cast<int>(weights));
  const std::int64_t sums = sum.segments * sum.width;
  const std::int64_t team = team_for(context, sums, sum.entries / sum.segments, sum.width);
  // Near the square root, a long segment has as few pieces as it has entries outside them.
  const std::int64_t piece_bits =
      std::max<std::int64_t>(8, std::bit_width<std::uint64_t>(longest) / 2 - 2);
  constexpr std::int64_t max_steps = 1024, partial_bytes = 16;
  const std::int64_t count =
      longest > max_steps * team ? (sum.entries >> piece_bits) * sum.width : 0;

  const Scratch partials(context, count * partial_bytes);
  if (count > 0) {
    // Most pieces are only searched for, which a larger team does no sooner.
    const std::int64_t sharing =
        std::min(team_for(context, count, std::int64_t{1} << piece_bits, sum.width),
                 power_below(std::max<std::int64_t>(8, context.resident_threads() / count)));
    context.launch("segments.cuh", "sum_pieces" + arguments, context.grid_for(count * sharing), sum,
                   partials.get(), piece_bits, sharing);
  }
  context.launch("segments.cuh", "sum_segments" + arguments, context.grid_for(sums * team), sum,
                 partials.get(), piece_bits, team);
}

std::unique_ptr<plugin::Work> prepare(Context& context, const plugin::SparseProduct& work) {
  return make_work(context, [&context, work](const plugin::Arguments& arguments) {
    const bool complex = is_complex(work.dtype);
    sum_segments(context,
                 {.starts = arguments.buffers[0],
                  .sources = arguments.buffers[1],
                  .weights = arguments.buffers[2],
                  .x = arguments.buffers[3],
                  .sums = arguments.buffers[4],
                  .segments = work.rows,
                  .entries = work.entries,
                  .width = complex ? 2 * work.n : work.n,
                  .group_segments = work.rows,
                  .group_rows = work.columns},
                 complex ? Weights::complex : Weights::real, work.dtype,
                 std::min(work.entries, work.columns));
  });
}

}  // namespace bk::cuda
