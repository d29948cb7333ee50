#pragma once

#include <span>
#include <string>
#include <string_view>

#include "bk/plugin/kernel.hpp"

/// How types and scalar operations are spelled in CUDA source. The names are those of device/.
namespace bk::cuda {

/// The type of an element, or of a complex one's parts.
std::string_view type_name(DType dtype);

/// The type of a reduction in progress.
std::string accumulator_type(plugin::Reducer reducer, DType type, bool few_terms = false);

/// A value that follows from its operands alone, the first of which has the type `from`. A product
/// that is `rounded` is never fused into a multiply-add.
std::string expression(const plugin::Value& value, DType from,
                       std::span<const std::string, 3> operands, bool rounded);

}  // namespace bk::cuda
