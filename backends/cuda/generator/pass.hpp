#pragma once

#include <list>
#include <mutex>
#include <span>

#include "context.hpp"
#include "generator/codegen.hpp"

namespace bk::cuda {

/// A Kernel of the form that `LoopNest` asks for. Each variant of it is built when first launched.
class Pass {
 public:
  explicit Pass(plugin::Kernel kernel);

  const LoopNest& nest() const { return nest_; }
  /// Whether its parameters are sure to fit a launch.
  bool fits() const { return max_words_ <= max_parameter_words; }
  void launch(Context& context, const plugin::Arguments& arguments) const;

  /// Runs passes that do not depend on one another side by side, in as few launches as may be.
  /// They must have one lifetime.
  static void launch(Context& context, std::span<const Pass* const> passes,
                     const plugin::Arguments& arguments, void* fault_record);

 private:
  /// A kernel's parameters may have 32,764 bytes.
  static constexpr std::int64_t max_parameter_words = 4095;

  struct Member {
    const Pass* pass;
    Schedule schedule;
  };

  /// The kernel for a list of members.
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
  std::int64_t max_words_ = 0;  ///< A bound on its parameters.
  mutable std::mutex mutex_;
  mutable std::list<Built> built_;  ///< For the lists in which this is the first.
};

}  // namespace bk::cuda
