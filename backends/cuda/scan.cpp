// Launches the kernels of device/scan.cuh.

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "generator/expressions.hpp"
#include "work.hpp"

namespace bk::cuda {
namespace {

constexpr std::int64_t warp = 32;

void scan(Context& context, const plugin::Scan& work, void* x, void* out) {
  const auto [reducer, dtype, outer, length, inner] = work;
  const std::string_view real = type_name(dtype);
  const std::string accumulator = is_complex(dtype) ? fmt::format("ComplexProduct<{}>", real)
                                                    : accumulator_type(reducer, dtype);
  const std::string element =
      is_complex(dtype) ? fmt::format("Pack<{}, 2>", real) : std::string(real);

  // Neighbouring threads read neighbouring elements: of one line, or one of each of several lines.
  const std::int64_t team =
      inner >= 4 ? 1 : std::min<std::int64_t>(warp, std::bit_ceil<std::uint64_t>(length));
  constexpr std::int64_t min_steps = 16;
  const std::int64_t wanted = ceil_div(context.resident_threads(), outer * inner * team);
  const std::int64_t chunk_length =
      std::min(length, team * std::max(min_steps, ceil_div(length, wanted * team)));
  const std::int64_t chunks = ceil_div(length, chunk_length);

  constexpr std::int64_t max_accumulator_bytes = 24;
  const Scratch accumulators(context,
                             chunks == 1 ? 0 : outer * chunks * inner * max_accumulator_bytes);
  const auto walk = [&](void* result) {
    context.launch("scan.cuh", fmt::format("scan_chunks<{}, {}>", accumulator, element),
                   context.grid_for(work.outer * chunks * work.inner * team), x, result,
                   accumulators.get(), work.outer, work.length, work.inner, chunk_length, team);
  };
  if (chunks > 1) {
    walk(nullptr);
    context.launch("scan.cuh", fmt::format("scan_carries<{}>", accumulator),
                   context.grid_for(outer * inner * warp), accumulators.get(), outer, chunks,
                   inner);
  }
  walk(out);
}

}  // namespace

std::unique_ptr<plugin::Work> prepare(Context& context, const plugin::Scan& work) {
  return make_work(context, [&context, work](const plugin::Arguments& arguments) {
    scan(context, work, arguments.buffers[0], arguments.buffers[1]);
  });
}

}  // namespace bk::cuda
