#include "memory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "bk/plugin/kernel.hpp"
#include "storage_formats.hpp"

namespace bk::cpu::native {
namespace {

/// The lanes from `active` on are zero.
Val load_run(const Val& address, Type type, int active) {
  if (active == type.lanes) return load(address, type);
  IrBuilder& ir = *address.ir;
  if (ir.splits_partial_vectors) {
    const Val narrow = load(address, type.with_lanes(active));
    if (active == 1) return pack({narrow}, type.lanes);
    std::vector<int> places(type.lanes, active);
    std::iota(places.begin(), places.begin() + active, 0);
    return permute(narrow, narrow.constant(0), places);
  }
  return ir.call(type, fmt::format("masked.load.{}.p0", type.suffix()),
                 {address, ir.integer(type.bits / 8, i32), ir.mask(type.lanes, active),
                  ir.named(type, "zeroinitializer")});
}

void store_run(const Val& address, const Val& x, int active, bool streams = false) {
  if (active == x.type.lanes)
    return streams && active * x.type.bits >= 512 ? stream(address, x) : store(address, x);
  IrBuilder& ir = *address.ir;
  if (ir.splits_partial_vectors) return store(address, part(x, 0, active));
  ir.call(nothing, fmt::format("masked.store.{}.p0", x.type.suffix()),
          {x, address, ir.integer(x.type.bits / 8, i32), ir.mask(x.type.lanes, active)});
}

int parts_of(DType dtype) { return is_complex(dtype) ? 2 : 1; }

Val moved(const Val& address, Type element, int64_t count) {
  return advance(address, element, address.ir->integer(count));
}

void add_at(const Val& address, const Val& x) { store(address, load(address, x.type) + x); }

/// Joins neighbours until `count` are left. Their number is a power of two.
std::vector<Val> concatenated(std::vector<Val> vectors, std::size_t count) {
  for (; vectors.size() > count; vectors.resize(vectors.size() / 2)) {
    std::vector<int> both(2 * static_cast<std::size_t>(vectors[0].type.lanes));
    std::iota(both.begin(), both.end(), 0);
    for (std::size_t i = 0; i < vectors.size() / 2; ++i)
      vectors[i] = permute(vectors[2 * i], vectors[2 * i + 1], both);
  }
  return vectors;
}

/// Each lane takes the one `distance` before it, or `filler` if there is none.
Val delayed(const Val& x, int distance, const Val& filler) {
  std::vector<int> places;
  for (int i = 0; i < x.type.lanes; ++i)
    places.push_back(i < distance ? x.type.lanes : i - distance);
  return permute(x, filler, places);
}

/// Adds up each run of equal offsets in registers, so that the array gets one addition for each. In
/// memory, each addition would wait for the one before. `joined` marks the lanes that continue a
/// run.
void add_runs(const Val& first, Val values, const Val& offsets, const Val& joined) {
  IrBuilder& ir = *first.ir;
  const Val links = reinterpret(joined, {Type::Kind::integer, values.type.lanes});
  Val reach = links;
  for (int distance = 1; distance < values.type.lanes; distance *= 2) {
    values = select(reinterpret(reach, joined.type),
                    values + delayed(values, distance, values.constant(0)), values);
    reach = reach & binary("shl", reach, reach.constant(distance));
  }
  const Val sums = ir.variable(values.type), places = ir.variable(offsets.type),
            ends = ir.variable(i64);
  store(sums, values);
  store(places, offsets);
  store(ends, cast("zext", binary("lshr", links, links.constant(1)) ^ links.constant(-1), i64));
  ir.repeat([&] {
    const Val left = load(ends, i64), at = ir.call(i64, "cttz.i64", {left, ir.integer(1, i1)});
    add_at(advance(first, f64, load(advance(places, i64, at), i64)),
           load(advance(sums, f64, at), values.type.with_lanes(1)));
    const Val rest = left & (left - left.constant(1));
    store(ends, rest);
    return compare("ne", rest, rest.constant(0));
  });
}

}  // namespace

// LLVM 19 folds 0 / 0 in an inactive lane to 0, and then drops the select that would clear that
// lane. So both the lanes' values and the mask are made opaque to it.
Val fill_inactive(const Val& x, Lanes lanes, const Val& filler) {
  if (lanes.active == lanes.count) return splat(x, lanes.count);
  const Val bits = reinterpret(x, x.type.as_integer());
  const Val hidden = reinterpret(bits ^ cast("trunc", x.ir->opaque(0), bits.type), x.type);
  return select(x.ir->opaque_mask(lanes.count, lanes.active), hidden, filler);
}

Val Elements::load(int part) const {
  const Type element = stored_type(dtype);
  const int parts = parts_of(dtype);
  if (lanes.count == 1 || stride == 0)
    return computed(splat(native::load(moved(first, element, part), element), lanes.count), dtype);
  if (std::abs(stride) * parts > max_shuffled_stride) return gather(part, {});

  // Both parts of a complex element come from the same load, which LLVM then does once.
  const auto gap = static_cast<int>(stride) * parts;
  const int lowest = std::min(0, gap * (lanes.active - 1)),
            used = std::abs(gap) * (lanes.active - 1) + parts;
  const auto width =
      static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::abs(gap) * lanes.count)));
  const Val run = load_run(moved(first, element, lowest), element.with_lanes(width), used);
  if (gap == 1) return computed(run, dtype);
  std::vector<int> places(lanes.count, width);
  for (int i = 0; i < lanes.active; ++i) places[i] = i * gap + part - lowest;
  return computed(permute(run, run.constant(0), places), dtype);
}

Val Elements::gather(int part, const std::vector<Val>& offsets) const {
  if (dtype == complex64 && lanes.count > 1) {
    // Each element is one load, which LLVM shares between the two parts.
    const Val pairs = Elements{first, float64, stride, lanes}.gather(0, offsets);
    const Val parts = reinterpret(pairs, f32.with_lanes(2 * lanes.count));
    std::vector<int> places(lanes.count);
    for (int i = 0; i < lanes.count; ++i) places[i] = 2 * i + part;
    return permute(parts, parts, places);
  }
  const Type element = stored_type(dtype);
  std::vector<Val> scalars;
  for (int i = 0; i < lanes.active; ++i) {
    const Val address = moved(first, element, i * stride * parts_of(dtype) + part);
    scalars.push_back(native::load(
        offsets.empty() ? address
                        : advance(address, element.with_lanes(parts_of(dtype)), offsets[i]),
        element));
  }
  return computed(pack(scalars, lanes.count), dtype);
}

std::vector<Val> Elements::gather_runs(const std::function<Val(int)>& offset_of) const {
  const Type element = stored_type(dtype);
  const int length = 128 / element.bits;
  // Hidden, or LLVM would add each offset to the buffer's start, and then the loop's own to that.
  const Val start = first.ir->emit(
      pointer, R"(call ptr asm "", "=r,0"()" + first.typed() + ") nounwind memory(none)");
  // Each 16 bytes of the vectors together hold a square of `length` lanes' runs, to be transposed.
  std::vector<Val> rows;
  for (int row = 0; row < length; ++row) {
    std::vector<Val> runs;
    for (int number = row; number < lanes.count; number += length) {
      const int used = std::min(number, lanes.active - 1);
      const Val address = moved(start, element, used * stride * parts_of(dtype));
      runs.push_back(
          native::load(advance(address, element.with_lanes(parts_of(dtype)), offset_of(used)),
                       element.with_lanes(length)));
    }
    rows.push_back(concatenated(runs, 1)[0]);
  }
  // Each round parts the even numbers from the odd, and moves nothing across 16 bytes.
  for (int round = 1; round < length; round *= 2) {
    std::vector<Val> next;
    for (int odd = 0; odd < 2; ++odd) {
      std::vector<int> places;
      for (int i = 0; i < lanes.count; ++i)
        places.push_back(i / length * length + 2 * i % length + odd +
                         2 * (i % length) / length * lanes.count);
      for (int row = 0; row < length; row += 2)
        next.push_back(permute(rows[row], rows[row + 1], places));
    }
    rows = std::move(next);
  }
  return rows;
}

void Elements::store(int part, const Val& value) const {
  const Val x = stored(value, dtype);
  if (stride == 1 && !is_complex(dtype))
    return store_run(first, splat(x, lanes.count), lanes.active, streams);
  for (int i = 0; i < lanes.active; ++i)
    native::store(moved(first, stored_type(dtype), i * stride * parts_of(dtype) + part),
                  lane(x, i));
}

void Elements::store(const Val& real, const Val& imaginary) const {
  if (stride != 1 || lanes.count == 1) {
    store(0, real);
    return store(1, imaginary);
  }
  store_run(first, interleaved({real, imaginary}, lanes.count), 2 * lanes.active, streams);
}

Val interleaved(std::vector<Val> vectors, int lanes) {
  const auto count = static_cast<int>(vectors.size());
  for (Val& x : vectors) x = splat(x, lanes);
  vectors.resize(std::bit_ceil(vectors.size()), vectors.back());
  vectors = concatenated(vectors, 2);
  std::vector<int> places;
  for (int i = 0; i < count * lanes; ++i) places.push_back(i % count * lanes + i / count);
  return permute(vectors[0], vectors[1], places);
}

Val as_partial_sum(const Val& x) {
  return x.type.is_floating() ? cast("fpext", x, f64) : cast("zext", x, i64);
}

void add_to_partial_sums(const Val& first, int64_t stride, Lanes lanes, const Val& values,
                         const Val& offsets, const std::function<Val(int)>& lane_offset) {
  const Val wide = as_partial_sum(values);
  if (stride == 1 && (!offsets.present() || offsets.type.lanes == 1)) {
    const Val address = offsets.present() ? advance(first, f64, offsets) : first;
    return store_run(address,
                     load_run(address, wide.type.with_lanes(lanes.count), lanes.active) + wide,
                     lanes.active);
  }
  if (stride == 0 && !offsets.present()) {
    Val total = fill_inactive(wide, lanes, wide.constant(0));
    for (int half = lanes.count / 2; half > 0; half /= 2)
      total = part(total, 0, half) + part(total, half, half);
    return add_at(first, total);
  }
  const auto one_by_one = [&] {
    for (int i = 0; i < lanes.active; ++i) {
      const Val address = moved(first, f64, i * stride);
      add_at(offsets.present() ? advance(address, f64, lane_offset(i)) : address, lane(wide, i));
    }
  };
  if (stride != 0 || !offsets.present() || lanes.count < 4 || lanes.active < lanes.count)
    return one_by_one();
  const Val places = splat(offsets, lanes.count);
  const Val joined = compare("eq", places, delayed(places, 1, first.ir->integer(INT64_MIN)));
  const Val links = intrinsic(
      "ctpop", {cast("zext", reinterpret(joined, {Type::Kind::integer, lanes.count}), i64)});
  first.ir->when(
      compare("ugt", links, first.ir->integer(lanes.count / 2)),
      [&] { add_runs(first, splat(wide, lanes.count), places, joined); }, one_by_one);
}

}  // namespace bk::cpu::native
