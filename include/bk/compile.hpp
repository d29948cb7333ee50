#pragma once

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <memory>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "bk/detail/tree.hpp"
#include "bk/tensor.hpp"

namespace bk {

/// What one call of a compiled function does. Printing it gives the figures and the listing.
/// The tag keeps its symbols apart from those of the first release, in which it was smaller.
struct [[gnu::abi_tag("v2")]] CompileReport {
  int launches = 0;  ///< The pieces of work that the device is given. A loop counts as one.
  int kernels = 0;   ///< The launches that are Kernels, and not matrix products or the like.
  std::int64_t result_bytes = 0;     ///< Allocated by each call.
  std::int64_t workspace_bytes = 0;  ///< Kept between calls, for intermediate values.
  std::int64_t moved_bytes = 0;      ///< Read and written, counting a buffer once for each launch.
  std::string listing = {};          ///< For people to read. Its form may change.
  /// How often the function has been traced so far. A count that grows with the calls shows that
  /// something changes on each, such as an integer that would be better passed as a Tensor.
  std::int64_t traces = 0;
  /// For each launch, what runs it: "native code" or "tiles" on cpu, "the host", or else the
  /// device's id.
  std::vector<std::string> executors = {};
  /// A sentence with the reason for each piece of work that runs in a slower way than it might.
  std::vector<std::string> fallbacks = {};
};

/// Prints the figures and the listing.
BK_API std::ostream& operator<<(std::ostream& stream, const CompileReport& report);

namespace detail {

/// The traces of one function.
class BK_API Traces {
 public:
  /// Calls the function on stand-ins, flattens its result into the Leaves, and returns that result.
  using Tracer =
      std::function<std::shared_ptr<const void>(const Tensor* stand_ins, Leaves& results)>;

  struct Outcome {
    std::shared_ptr<const void> form;  ///< What the Tracer returned.
    std::vector<Tensor> tensors;
  };

  Traces();

  Outcome run(Leaves& arguments, const Tracer& tracer) const;
  CompileReport report(Leaves& arguments, const Tracer& tracer) const;

 private:
  class Cache;
  std::shared_ptr<Cache> cache_;
};

}  // namespace detail

/// The result of `compile`. Copies share their traces, and any thread may call it.
template <class Function>
class Compiled {
 public:
  /// It traces nothing until it is called.
  explicit Compiled(Function function) : function_(std::move(function)) {}

  /// Runs the trace that suits these arguments, and first makes it if there is none.
  template <class... Args>
  auto operator()(const Args&... args) const {
    Call<Args...> call(function_, args...);
    const detail::Traces::Outcome outcome = traces_.run(call.leaves, std::cref(call));
    const Tensor* next = outcome.tensors.data();
    using Result = typename Call<Args...>::Result;
    return detail::Tree<Result, detail::Side::result>::rebuild(
        *static_cast<const Result*>(outcome.form.get()), next);
  }

  /// Compiles for these arguments if need be, and runs nothing.
  template <class... Args>
  CompileReport report(const Args&... args) const {
    Call<Args...> call(function_, args...);
    return traces_.report(call.leaves, std::cref(call));
  }

 private:
  template <class... Args>
  struct Call {
    using Arguments = detail::Tree<std::tuple<const Args&...>, detail::Side::argument>;
    static_assert(
        std::is_invocable_v<const Function&,
                            typename detail::Tree<Args, detail::Side::argument>::Rebuilt...>,
        "The function must be const, and take each floating scalar as a const bk::Tensor&.");
    using Result = std::remove_cvref_t<std::invoke_result_t<
        const Function&, typename detail::Tree<Args, detail::Side::argument>::Rebuilt...>>;

    explicit Call(const Function& called, const Args&... args)
        : function(called), arguments(args...) {
      static char types = 0;  // Its address tells this list of argument types from others.
      leaves.structure.reserve(32);
      leaves.tensors.reserve(sizeof...(Args));
      leaves.structure.push_back(reinterpret_cast<std::intptr_t>(&types));
      Arguments::flatten(arguments, leaves);
    }

    std::shared_ptr<const void> operator()(const Tensor* stand_ins, detail::Leaves& results) const {
      auto result = std::make_shared<const Result>(
          std::apply(function, Arguments::rebuild(arguments, stand_ins)));
      detail::Tree<Result, detail::Side::result>::flatten(*result, results);
      return result;
    }

    const Function& function;
    std::tuple<const Args&...> arguments;
    detail::Leaves leaves;
  };

  Function function_;
  detail::Traces traces_;
};

/// A function with the same results that runs as few fused kernels. `function` is traced once for
/// each combination of devices, dtypes, shapes, strides and integer arguments. A floating scalar
/// reaches it as a Tensor, and never causes a new trace. What it captures is fixed when it is
/// traced.
template <class Function>
Compiled<Function> compile(Function function) {
  return Compiled<Function>(std::move(function));
}

}  // namespace bk
