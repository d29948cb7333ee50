#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "bk/workloads/mixed_model.hpp"

/// What the two kinds of fit share.
namespace bk::workloads::formulas {

/// A 95% interval reaches this many standard errors to each side.
inline constexpr double normal_reach = 1.959963984540054;

enum class Range : std::uint8_t { real, positive, correlation };

/// One of a model's main parameters.
struct Component {
  std::string name;
  Range range;
};

/// Each term's sds and then its correlations, by rows above the diagonal; and last the dispersion.
std::vector<Component> variance_components_of(const MixedDesign& design);
/// The places of a term's correlations in its flattened matrix, in that order.
std::vector<std::int64_t> correlation_places(std::int64_t coefficients);

/// The 2.5% and 97.5% quantiles, interpolated as NumPy's are. It reorders `draws`.
std::pair<double, double> central_interval(std::span<double> draws);

/// These fill in the model's results, and add to its warnings.
void fit_by_likelihood(MixedModel& model, const MixedOptions& options);
void fit_by_sampling(MixedModel& model, const MixedOptions& options);

/// The names of some fixed effects, for a message.
std::string listed(const std::vector<std::string>& names);
/// Marks the model as separated in the fixed effects at `places`, if there are any.
void report_separation(MixedModel& model, const std::vector<std::int64_t>& places);

}  // namespace bk::workloads::formulas
