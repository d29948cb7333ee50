#pragma once

#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "bk/grad.hpp"

namespace bk {

/// For `vmap`.
struct VmapOptions {
  /// The axis to map over for each argument, or `std::nullopt` for one that all members share. An
  /// empty list means axis 0 of each. C++ scalars are always shared.
  std::vector<std::optional<int>> in_axes = {};
  /// Where the results have the batch.
  int out_axis = 0;
};

namespace detail {

BK_API std::vector<Tensor> map_over(const std::vector<std::vector<Tensor>>& arguments,
                                    const VmapOptions& options, const FlatFunction& function);

}  // namespace detail

/// A function that applies `function` to each member of a batch and stacks the results. It calls
/// `function` once, and each op in it serves the whole batch.
template <class Function>
auto vmap(Function function, VmapOptions options = {}) {
  return [function = std::move(function),
          options = std::move(options)]<class... Args>(const Args&... args) {
    return detail::call_flat(
        function, std::tie(args...), [&](const auto& /*all*/, const detail::FlatFunction& flat) {
          return detail::map_over({detail::tensors_of<detail::Side::argument>(args)...}, options,
                                  flat);
        });
  };
}

}  // namespace bk
