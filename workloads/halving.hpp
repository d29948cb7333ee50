#pragma once

#include "bk/backend.hpp"

namespace bk::workloads {

/// The means of blocks of 2 x 2 on the last two axes. An odd last row or column is dropped.
Tensor halved(const Backend& backend, const Tensor& images);

}  // namespace bk::workloads
