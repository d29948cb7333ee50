#pragma once

#include <cstddef>
#include <unordered_map>

#include "bk/plugin/bounds.hpp"
#include "bk/plugin/kernel.hpp"
#include "src/core/layout.hpp"

namespace bk::detail {

using plugin::Kernel;
using plugin::no_value;
using plugin::Op;
using plugin::Reducer;
using plugin::SinkKind;
using plugin::ValueId;
using plugin::Word;

constexpr std::string_view reducer_name(Reducer reducer) {
  constexpr std::array<std::string_view, 6> names{"sum", "product", "min",
                                                  "max", "argmin",  "argmax"};
  return names[static_cast<std::size_t>(reducer)];
}

/// Writes a Kernel. Equal values are shared, operations on constants are folded, and an index that
/// cannot be out of range is not checked.
class KernelBuilder {
 public:
  KernelBuilder(int rank, AxisMask outer);

  int add_buffer(DType dtype);
  int add_access(int buffer, AxisMask axes);
  int add_scalar() { return kernel_.scalar_count++; }
  void add_sink(const plugin::Sink& sink);

  /// Works out the axes along which `value` varies.
  ValueId add(plugin::Value value);

  const Kernel& kernel() const { return kernel_; }

  /// The kernel without the values that no sink needs.
  Kernel finish() &&;

 private:
  /// A value that is known to equal `value` and costs less, or `no_value`.
  ValueId simplified(const plugin::Value& value);

  struct Hash {
    std::size_t operator()(const plugin::Value& value) const;
  };

  Kernel kernel_;
  std::vector<plugin::Bounds> bounds_;  ///< Of each value.
  std::unordered_map<plugin::Value, ValueId, Hash> known_;
};

}  // namespace bk::detail
