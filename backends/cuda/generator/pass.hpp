#pragma once

#include <list>
#include <mutex>
#include <span>

#include "context.hpp"
#include "generator/codegen.hpp"

namespace bk::cuda {

/// A Kernel that needs no barrier across the grid: see `LoopNest` for its form. Each Variant of it
/// is compiled when first launched.
class Pass {
 public:
  explicit Pass(plugin::Kernel kernel);

  const LoopNest& nest() const { return nest_; }
  /// Whether its parameters are sure to fit a launch.
  bool fits() const { return max_words_ <= max_parameter_words; }
  void launch(Context& context, const plugin::Arguments& arguments) const;

  /// Runs independent passes side by side, in as few launches as possible. The first of a launch
  /// caches the built kernel with pointers to the others, so they must all live equally long.
  static void launch(Context& context, std::span<const Pass* const> passes,
                     const plugin::Arguments& arguments, void* fault_record);

 private:
  /// A kernel's parameters may have 32,764 bytes.
  static constexpr std::int64_t max_parameter_words = 4095;

  struct Member {
    const Pass* pass;
    Schedule schedule;
  };

  /// The compiled kernel for a list of passes that share a launch.
  struct Built {
    int device;
    std::vector<std::pair<const Pass*, Variant>> members = {};
    std::vector<Source> sources = {};
    CUfunction kernel = nullptr;
  };

  const Built& built(std::span<const Member> members, const Target& target) const;
  static void run(Context& context, std::span<const Member> members, void* fault_record);

  LoopNest nest_;
  std::int64_t reductions_ = 0;
  std::int64_t max_words_ = 0;  ///< A bound on its parameters, in 64-bit words.
  mutable std::mutex mutex_;
  mutable std::list<Built> built_;  ///< The kernels in which this is the first pass.
};

}  // namespace bk::cuda
