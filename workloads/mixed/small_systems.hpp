#pragma once

#include <utility>
#include <vector>

#include "bk/tensor.hpp"

namespace bk::workloads {

/// The effects b = factor u of each level, where u has a standard normal prior, and the data add
/// about b . pull - b' information b / 2 to the log density. `coordinates` are u's distances from
/// the mean that those give together, in units of its spread.
///
/// `factor` is lower triangular, `information` is [width, width, levels], and `pull` and
/// `coordinates` are [width, levels]. It gives b column by column, and the log density of the
/// coordinates under the prior.
std::pair<std::vector<Tensor>, Tensor> effects_about_their_mean(const Tensor& factor,
                                                                const Tensor& information,
                                                                const Tensor& pull,
                                                                const Tensor& coordinates);

}  // namespace bk::workloads
