#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "bk/plugin/device.hpp"

/// Kernels that feed scalar operations straight into a sink, with data to run them on.
namespace bk::test::sweep {

using std::int64_t;

/// The axis that the sweep lays vectors along. The other one counts rows.
inline constexpr int lane_axis = 1;

struct Operation {
  std::string name() const;

  plugin::Op op;
  DType operand;  ///< The dtype of the buffers that it reads.
  DType result;   ///< The dtype that holds what it gives.
};

/// Each operation of a Kernel on each type that it has, and a load and a store of each dtype.
std::vector<Operation> every_operation();

/// Where an operation's values go.
struct Destination {
  enum class Kind : std::uint8_t { store, complex_store, sum, scatter, inner_reduction };

  const char* name;
  Kind kind;
  int64_t rows = 1;
  /// The stride of the results along the lane axis. 0 reduces along it.
  int64_t stride = 0;
  plugin::Reducer reducer = plugin::Reducer::sum;
};

std::vector<Destination> every_destination();

enum class Values : std::uint8_t {
  ordinary,  ///< Every result is finite, so that a stray NaN shows.
  special,   ///< NaN, infinities, zeros and extremes.
};

using Buffer = std::vector<plugin::Word>;

/// Several operations side by side, which share LLVM's start-up and nothing else.
class SweepKernel {
 public:
  /// Operands are `stride` apart along the lane axis, which has the length `extent`.
  SweepKernel(const std::vector<Operation>& operations, const Destination& destination,
              int64_t extent, int64_t stride);

  const plugin::Kernel& kernel() const { return kernel_; }
  /// The results of each operation, with the gaps and margins of its buffer.
  std::vector<std::vector<double>> run(const plugin::Work& work, Values values) const;

 private:
  int add_buffer(DType dtype, int64_t count, plugin::Op reader);
  int add_access(int buffer, int64_t offset, int64_t row_stride, int64_t lane_stride,
                 int64_t step = 0, int64_t count = 0);
  plugin::ValueId add(plugin::Value value);
  plugin::ValueId load(DType dtype, plugin::Op reader);
  plugin::ValueId checked_index();
  plugin::ValueId compute(const Operation& operation);
  void consume(plugin::ValueId value, DType dtype);

  Destination destination_;
  int64_t extent_;
  int64_t stride_;
  plugin::Kernel kernel_;
  std::vector<int64_t> counts_;      ///< The elements of each buffer,
  std::vector<plugin::Op> readers_;  ///< and the operation whose domain they must lie in.
  std::vector<int> outputs_;
};

}  // namespace bk::test::sweep
