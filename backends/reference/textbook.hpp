#pragma once

#include "bk/plugin/device.hpp"

/// The work other than Kernels, by its definition and in long double.
namespace bk::reference {

void multiply(const plugin::MatrixProduct& product, const plugin::Arguments& arguments);
void multiply_sparse(const plugin::SparseProduct& product, const plugin::Arguments& arguments);
void correlate(const plugin::Correlation& work, const plugin::Arguments& arguments);
void transform(const plugin::Fft& work, const plugin::Arguments& arguments);
void scan(const plugin::Scan& work, const plugin::Arguments& arguments);
void sort(const plugin::Sort& work, const plugin::Arguments& arguments);

}  // namespace bk::reference
