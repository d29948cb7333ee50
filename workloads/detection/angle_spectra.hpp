#pragma once

#include "bk/backend.hpp"

/// What the angle spectra are made of. A direction is the sine of its angle from broadside.
namespace bk::workloads {

/// The wave of amplitude 1 from each direction, along a new last axis of `channels`.
Tensor steering(const Backend& backend, const Tensor& sines, std::int64_t channels);

/// The covariance of `cells`, which are [..., channels], over subarrays of channels / 2 + 1.
Tensor smoothed_covariance(const Backend& backend, const Tensor& cells);

/// The reciprocals of the two spectra, as [..., sines]. Unlike the spectra, they are smooth where
/// there is a target. `sources` broadcasts with the covariance's leading axes.
Tensor mvdr_reciprocal(const Backend& backend, const Tensor& covariance, const Tensor& sines);
Tensor music_reciprocal(const Backend& backend, const Tensor& eigenvectors, const Tensor& sines,
                        const Tensor& sources);

}  // namespace bk::workloads
