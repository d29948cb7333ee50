// Launches the kernels of device/correlation.cuh.

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "generator/expressions.hpp"
#include "work.hpp"

namespace bk::cuda {

std::unique_ptr<plugin::Work> prepare(Context& context, const plugin::Correlation& work) {
  CorrelationSizes sizes{};
  sizes.positions = work.batch;
  sizes.terms = sizes.in = work.in;
  sizes.groups = work.groups;
  sizes.out = work.out;
  sizes.batch_step = work.groups * work.in;
  for (int axis = 2; axis >= 0; --axis) {
    sizes.positions *= sizes.output[axis] = work.output[axis];
    sizes.terms *= sizes.kernel[axis] = work.kernel[axis];
    sizes.position_step[axis] = sizes.batch_step * work.stride[axis];
    sizes.tap_step[axis] = sizes.batch_step * work.dilation[axis];
    sizes.batch_step *= work.input[axis];
  }

  const bool many = work.out >= correlation_tile / 4;
  const std::int64_t columns =
      many ? correlation_tile : std::min<std::int64_t>(4, std::bit_ceil<std::uint64_t>(work.out));
  const std::int64_t rows = many ? correlation_tile : block_threads * correlation_rows;
  const std::int64_t tiles =
      ceil_div(sizes.positions, rows) * work.groups * ceil_div(work.out, columns);
  const std::string name =
      many ? fmt::format("correlate_many<{}>", type_name(work.dtype))
           : fmt::format("correlate_few<{}, {}>", type_name(work.dtype), columns);
  return make_work(context, [&context, name, sizes, tiles](const plugin::Arguments& arguments) {
    context.launch("correlation.cuh", name, context.grid_for(tiles * block_threads),
                   arguments.buffers[0], arguments.buffers[1], arguments.buffers[2], sizes, tiles);
  });
}

}  // namespace bk::cuda
