#pragma once

#include <functional>
#include <initializer_list>
#include <list>
#include <vector>

#include "generator/pass.hpp"

namespace bk::cuda {

/// Any Kernel as a sequence of launches. Each reduction is one of its own, which can fill the
/// device, and leaves its results in a temporary for those that follow.
class Stages {
 public:
  Stages(Context& context, plugin::Kernel kernel);

  void launch(const plugin::Arguments& arguments) const;

 private:
  /// Row-major over the axes of its first mask, then of its second, and so on.
  struct Temporary {
    DType dtype;
    std::vector<plugin::AxisMask> masks;
  };

  /// Each of these gives the number of what it adds. That of a temporary is its access's.
  int add_temporary(DType dtype, std::initializer_list<plugin::AxisMask> masks);
  plugin::ValueId add_value(const plugin::Value& value);
  plugin::Value load(int access) const;

  void add_pass(plugin::AxisMask outer, std::vector<plugin::Sink> stores);
  void add_inner_reductions();
  void add_reduce_sinks(const std::vector<plugin::Sink>& sinks);
  void add_scatter(plugin::Sink sink);

  Context& context_;
  plugin::Kernel kernel_;  ///< With the temporaries after its own buffers and accesses.
  std::vector<Temporary> temporaries_;
  std::list<Pass> passes_;
  std::vector<std::function<void(const plugin::Arguments&)>> steps_;
};

}  // namespace bk::cuda
