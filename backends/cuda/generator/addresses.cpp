#include "generator/addresses.hpp"

#include <algorithm>

#include "context.hpp"
#include "generator/expressions.hpp"

namespace bk::cuda {
namespace {

using Stride = Variant::Stride;

/// For `quotient` in device/scalar.cuh, after Granlund and Montgomery (1994).
plugin::Word reciprocal(std::uint64_t divisor) {
  const std::uint64_t shift = std::bit_width(divisor - 1);
  if (shift > 31) return 0;
  return shift << 32 | ((((std::uint64_t{1} << shift) - divisor) << 32) / divisor + 1);
}

}  // namespace

int Addresses::number_of(int access, int space) const {
  return static_cast<int>(std::ranges::find(nest_.accesses[space], access) -
                          nest_.accesses[space].begin());
}

bool Addresses::is_packed(int access, int space) const {
  return std::ranges::count(variant_.spaces[space].packed, access) != 0;
}

Stride Addresses::stride(int access, int space, int dimension) const {
  const Variant::Space& shape = variant_.spaces[space];
  return shape.strides[number_of(access, space) * shape.rank + dimension];
}

bool Addresses::varies(int access, int space) const {
  for (int dimension = 0; dimension < variant_.spaces[space].rank; ++dimension) {
    if (stride(access, space, dimension) != Stride::none) return true;
  }
  return false;
}

std::string Addresses::pointer(int access) {
  const DType dtype = nest_.kernel.dtype(access);
  return out_.field(
      fmt::format("{}*", type_name(dtype)), fmt::format("data{}", number_of(access)),
      [access, dtype, buffer = nest_.kernel.access(access).buffer](const PassLaunch& launch) {
        return advanced(launch.schedule.arguments.buffers[buffer], launch.schedule.offset(access),
                        dtype);
      });
}

std::string Addresses::term(int access, int space, int dimension, const std::string& coordinate) {
  const Stride kind = stride(access, space, dimension);
  if (kind != Stride::any) return kind == Stride::none ? "" : " + " + coordinate;
  return fmt::format(
      " + {} * Offset({})", coordinate,
      out_.field("i64", fmt::format("stride{}_{}_{}", number_of(access), space, dimension),
                 [=](const PassLaunch& launch) {
                   return launch.schedule.stride(access, space, dimension);
                 }));
}

void Addresses::write_coordinates(int space, std::string counter) {
  const Variant::Space& shape = variant_.spaces[space];
  for (int dimension = 0; dimension < shape.rank; ++dimension) {
    const std::string tag = fmt::format("{}_{}", space, dimension);
    std::string coordinate = counter;
    if (dimension + 1 < shape.rank) {
      const auto read = [=](const PassLaunch& launch) {
        return launch.schedule.extent(space, dimension);
      };
      const std::string extent = out_.field("i64", "extent" + tag, read);
      out_.line("const Count rest{} = quotient({}, {}, {});", tag, counter, extent,
                out_.field("u64", "reciprocal" + tag,
                           [read](const PassLaunch& launch) { return reciprocal(read(launch)); }));
      coordinate = fmt::format("({} - rest{} * Count({}))", counter, tag, extent);
      counter = "rest" + tag;
    }
    if (!variant_.transposed.empty() && dimension < 2) {
      out_.line("const Offset corner{} = {} * {};", dimension, coordinate, transpose_tile);
    } else {
      out_.line("const Offset i{} = {}{};", tag, coordinate,
                dimension == 0 && shape.width > 1 ? fmt::format(" * {}", shape.width) : "");
    }
  }
}

void Addresses::write_offsets(int space) {
  for (const int access : nest_.accesses[space]) {
    std::string sum = space == 0 ? "0" : fmt::format("at{}_0", number_of(access));
    for (int dimension = 0; dimension < variant_.spaces[space].rank; ++dimension)
      sum += term(access, space, dimension, fmt::format("i{}_{}", space, dimension));
    out_.line("const Offset at{}_{} = {};", number_of(access), space, sum);
  }
}

std::string Addresses::offset(int access, int space) {
  return fmt::format("at{}_{}{}", number_of(access), space,
                     variant_.spaces[space].width > 1 ? term(access, space, 0, "e") : "");
}

std::string Addresses::pack_type(int access, int space) const {
  return fmt::format("Pack<{}, {}>", type_name(nest_.kernel.dtype(access)),
                     variant_.spaces[space].width * parts_of(access));
}

std::string Addresses::pack_name(int access, int space) const {
  return fmt::format("pack{}_{}", number_of(access), space);
}

std::string Addresses::pack_in_memory(int access, int space) {
  return fmt::format("*({}*)({} + {} * at{}_{})", pack_type(access, space), pointer(access),
                     parts_of(access), number_of(access), space);
}

std::string Addresses::element(int access, int space, const std::string& index, int part) {
  std::string at = variant_.spaces[space].width > 1 ? "e" : "0";
  const bool packed = index.empty() && is_packed(access, space);
  if (!packed) at = offset(access, space);
  if (!index.empty()) {
    at += fmt::format(" + {} * {}", index,
                      out_.field("i64", fmt::format("step{}", number_of(access)),
                                 [access](const PassLaunch& launch) {
                                   return launch.schedule.geometry.step(access);
                                 }));
  }
  if (parts_of(access) == 2) at = fmt::format("2 * ({}) + {}", at, part);
  return packed ? fmt::format("{}.at[{}]", pack_name(access, space), at)
                : fmt::format("{}[{}]", pointer(access), at);
}

}  // namespace bk::cuda
