#include "copy.hpp"

#include <map>
#include <tuple>

#include "generator/pass.hpp"

namespace bk::cuda {
namespace {

using namespace plugin;

/// Its accesses are the source, the target and the bin, and its scalar is the signal's length.
Kernel copy_kernel(int rank, DType from, DType to, bool is_half_spectrum) {
  const AxisMask all = first_axes(rank);
  const DType type = compute_type(from);
  Kernel kernel{.rank = rank,
                .outer = all,
                .buffers = {from, to},
                .scalar_count = 1,
                .accesses = {{0, all}, {1, all}, {-1, all}},
                .values = {},
                .sinks = {},
                .fixed_sizes = {}};
  const auto add = [&](Value value) {
    value.axes = all;
    kernel.values.push_back(value);
    return static_cast<ValueId>(kernel.values.size()) - 1;
  };
  const auto apply = [&](Op op, DType result, ValueId a, ValueId b, ValueId c = no_value) {
    return add({.op = op, .type = result, .operands = {a, b, c}});
  };
  kernel.sinks.push_back(
      {.access = 1, .domain = all, .value = add({.op = Op::load, .type = type, .access = 0})});
  if (!is_complex(to)) return kernel;

  const ValueId zero = add({.op = Op::constant, .type = type});
  ValueId imaginary =
      is_complex(from) ? add({.op = Op::load, .type = type, .access = 0, .part = 1}) : zero;
  if (is_half_spectrum) {
    const ValueId bin = add({.op = Op::index, .type = int64, .access = 2});
    const ValueId twice = apply(Op::add, int64, bin, bin);
    const ValueId length = add({.op = Op::argument, .type = int64, .argument = 0});
    for (const ValueId real_where : {bin, length})
      imaginary =
          apply(Op::select, type, apply(Op::equal, bool_, twice, real_where), zero, imaginary);
  }
  kernel.sinks.push_back({.access = 1, .part = 1, .domain = all, .value = imaginary});
  return kernel;
}

const Pass& copy_pass(int rank, DType from, DType to, bool is_half_spectrum) {
  static std::mutex mutex;
  static auto& passes = *new std::map<std::tuple<int, DType, DType, bool>, std::unique_ptr<Pass>>;
  const std::lock_guard lock(mutex);
  std::unique_ptr<Pass>& pass = passes[{rank, from, to, is_half_spectrum}];
  if (!pass) pass = std::make_unique<Pass>(copy_kernel(rank, from, to, is_half_spectrum));
  return *pass;
}

}  // namespace

void copy(Context& context, const Shape& shape, const View& from, const View& to,
          HalfSpectrum half) {
  Strides bin = Strides::filled(shape.size(), 0);
  if (half.axis >= 0) bin[half.axis] = 1;
  std::vector<std::int64_t> sizes(shape.begin(), shape.end());
  for (const Strides& strides : {from.strides, to.strides, bin}) {
    sizes.resize(sizes.size() + Geometry::record_header);
    sizes.insert(sizes.end(), strides.begin(), strides.end());
  }
  const std::array buffers{from.memory, to.memory};
  const std::array scalars{static_cast<Word>(half.length)};
  copy_pass(shape.size(), from.dtype, to.dtype, half.axis >= 0)
      .launch(context, {buffers, scalars, sizes});
}

}  // namespace bk::cuda
