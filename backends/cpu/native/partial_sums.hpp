#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "context.hpp"
#include "loop_plan.hpp"
#include "reduction_blocks.hpp"

namespace bk::cpu::native {

/// The sinks of a Plan that reduce or scatter. Its trips are cut into blocks, each of which adds
/// into partial sums of its own, which are merged in order.
class PartialSums {
 public:
  /// Runs the trips from `begin` to `end`, with an array of partial sums for each such sink.
  using Run = std::function<void(void* const* partial_sums, int64_t begin, int64_t end)>;

  PartialSums(const Plan& plan, Context& context);

  bool empty() const { return arrays_.empty(); }
  void launch(void* const* buffers, const Run& run) const;

 private:
  struct Range {
    int64_t begin;
    int64_t end;
  };

  /// A scatter's index that is a contiguous array along the loop that threads share. Where its
  /// values cluster, as when they are sorted, a block clears and merges only the partial sums that
  /// it touches.
  struct IndexArray {
    int buffer;
    DType dtype;
    int64_t offset;
    int64_t length;
    int64_t step;
    int64_t reach;  ///< The span of the elements that one value of the index addresses.
  };

  struct Array {
    int buffer;
    DType dtype;  ///< Of the result, or for argmin and argmax of what they compare.
    int part;
    plugin::Reducer reducer;
    int64_t count;
    int64_t start;  ///< Within a block's memory.
    bool needs_rounds;
    std::optional<IndexArray> index;
  };

  static std::optional<IndexArray> index_array(const Plan& plan, const plugin::Sink& sink);
  Range touched(const Array& array, void* const* buffers, Range trips) const;
  void run_in_rounds(const Run& run, void* const* starts, Range trips) const;
  template <class Sum>
  void merge(const Array& array, const Sum* first, const Range* ranges, void* results) const;
  template <class Sum>
  void merge_positions(const Array& array, const Sum* first, int64_t* results) const;

  Context& context_;
  int64_t lanes_;
  double work_;
  int64_t round_trips_;
  std::vector<Array> arrays_;
  int64_t block_size_ = 0;
  Blocks blocks_{1};
};

}  // namespace bk::cpu::native
