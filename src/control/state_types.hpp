#pragma once

#include "bk/control.hpp"
#include "src/core/staged_function.hpp"

/// A part of a loop's state has one type on every step, and a result of `cond` the same in both
/// branches. Only a weak scalar, such as an initial 0.0, yields to the other's dtype.
namespace bk::detail {

/// What to say when two types differ: "scan: state.u is X before a step, and Y after it".
struct Mismatch {
  std::string_view op;
  PartName name;
  std::string_view first = "before a step";
  std::string_view second = "after it";
};

/// An example of the type that both `a` and `b` can take, or else an error that names the part.
Tensor common_type(const Tensor& a, const Tensor& b, const Mismatch& mismatch, std::size_t part);

/// Whether the two have one dtype, device and weakness.
bool have_same_type(const Tensor& a, const Tensor& b);

/// `x` in the type of `like`, which came from `common_type`.
Tensor converted_like(const Tensor& x, const Tensor& like);

/// For the loops and branches that the library derives, whose types agree by construction.
Mismatch internal_mismatch();

}  // namespace bk::detail
