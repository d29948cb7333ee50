#pragma once

#include <cstdint>
#include <vector>

#include "bk/tensor.hpp"

/// The cells around others, in a map whose last two axes are Doppler and range. Both wrap around.
namespace bk::workloads {

/// From one cell to another, in bins.
struct CellOffset {
  std::int64_t doppler = 0;
  std::int64_t range = 0;
};

/// For each offset, the map in which every cell has the value of the cell at that offset from it.
std::vector<Tensor> shifted_maps(const Tensor& map, const std::vector<CellOffset>& offsets);

/// The values at the offsets from each of `cells`, as [..., cells, offsets]. The cells are numbered
/// row by row.
Tensor values_around(const Tensor& map, const Tensor& cells,
                     const std::vector<CellOffset>& offsets);

}  // namespace bk::workloads
