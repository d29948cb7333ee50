#pragma once

#include "tests/random/program.hpp"

namespace bk::test::random {

/// Some instructions, chosen by `which`. They give a tensor of the shape and dtype of `x`, to which
/// `other` broadcasts.
using Body = std::function<Tensor(int which, const Tensor& x, const Tensor& other)>;

/// A loop, a branch or a checkpoint of `body`, on `x`. The int64 scalar `number` decides which
/// branch is taken, or how many steps. `name` is set to say what was drawn.
Tensor control_flow(Dice& dice, Spelling spelling, const Body& body, const Tensor& x,
                    const Tensor& number, std::string& name);

}  // namespace bk::test::random
