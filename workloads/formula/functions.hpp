#pragma once

#include <string_view>

#include "syntax.hpp"

/// The functions that a formula may call, and their arguments.
namespace bk::workloads::formulas {

inline constexpr int max_degree = 20;

using Elementwise = double (*)(double);

/// Null if the function does more than map one number to another.
Elementwise elementwise_function(std::string_view name);

/// The argument of a checked call that goes to `parameter`, or null if none does.
const Node* argument(const Node& call, std::string_view parameter);

/// Refuses an expression that could not be worked out on any data.
void check_expression(std::string_view formula, const Node& node);

}  // namespace bk::workloads::formulas
