// Launches the kernels of device/sort.cuh.

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "generator/expressions.hpp"
#include "work.hpp"

namespace bk::cuda {

void sort_rows(Context& context, const plugin::Sort& work, void* values, void* positions) {
  const std::int64_t rows = work.rows, length = work.length;
  std::int64_t run = std::min<std::int64_t>(sort_tile, std::bit_ceil<std::uint64_t>(length));
  const int merges = static_cast<int>(std::bit_width<std::uint64_t>((length - 1) / run));
  const std::int64_t bytes = merges == 0 ? 0 : bytes_of(rows * length, int64);
  const std::array<Scratch, 2> keys{Scratch(context, bytes), Scratch(context, bytes)};
  const Scratch spare(context, bytes);
  // Merges alternate between two sides, and end on the first.
  const std::array sides{positions, spare.get()};

  const std::int64_t tiles = ceil_div(rows * ceil_div(length, run) * run, sort_tile);
  context.launch("sort.cuh", fmt::format("sort_runs<{}>", type_name(work.dtype)),
                 context.grid_for(std::min(tiles * block_threads, rows * length)), values,
                 keys[merges % 2].get(), sides[merges % 2], rows, length, run,
                 std::int64_t{work.descending});
  for (int left = merges; left > 0; --left, run *= 2) {
    constexpr int share = 8;
    const int from = left % 2, to = 1 - from;
    context.launch("sort.cuh", fmt::format("merge_runs<{}>", share),
                   context.grid_for(rows * ceil_div(length, share)), keys[from].get(), sides[from],
                   keys[to].get(), sides[to], rows, length, run);
  }
}

std::unique_ptr<plugin::Work> prepare(Context& context, const plugin::Sort& work) {
  return make_work(context, [&context, work](const plugin::Arguments& arguments) {
    sort_rows(context, work, arguments.buffers[0], arguments.buffers[1]);
  });
}

}  // namespace bk::cuda
