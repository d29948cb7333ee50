#pragma once

#include "bk/backend.hpp"
#include "bk/workloads/mixed_design.hpp"

namespace bk::workloads {

/// A design's response, as a function of the linear predictor. The dispersion is the family's own,
/// and is not read if it has none.
class Response {
 public:
  /// In the backend's precision. A value that the family cannot give is a ValueError.
  Response(const Backend& backend, const MixedDesign& design);

  /// For each row, with all constants.
  Tensor log_likelihood(const Tensor& predictor, const Tensor& dispersion) const;

  struct Slopes {
    Tensor score;   ///< The derivative of that by the predictor.
    Tensor weight;  ///< Minus the second derivative. No family's is negative.
  };
  Slopes slopes(const Tensor& predictor, const Tensor& dispersion) const;

  /// The link of each response, which is first moved in from the ends of its range.
  Tensor rough_predictor() const;

 private:
  Family family_;
  Tensor y_;
  Tensor trials_ = 1;
  Tensor constant_ = 0;  ///< The part of the log-likelihood that no parameter changes.
  /// A negative binomial's distinct counts, since lgamma is slow and they are few.
  Tensor counts_;
  Tensor count_of_row_;
};

/// Throws a ValueError unless the design's tensors agree in shape, and are finite. The response is
/// left to Response.
void check_design(const MixedDesign& design);

}  // namespace bk::workloads
