#include "neighbours.hpp"

#include <algorithm>
#include <cstdlib>

#include "bk/bk.hpp"

namespace bk::workloads {

std::vector<Tensor> shifted_maps(const Tensor& map, const std::vector<CellOffset>& offsets) {
  CellOffset reach;
  for (const auto& [doppler, range] : offsets)
    reach = {std::max(reach.doppler, std::abs(doppler)), std::max(reach.range, std::abs(range))};
  std::vector<Padding> widths(map.ndim() - 2);
  widths.insert(widths.end(), {{reach.doppler, reach.doppler}, {reach.range, reach.range}});
  const Tensor padded = pad(map, widths, Boundary::wrap);
  std::vector<Tensor> maps;
  for (const auto& [doppler, range] : offsets) {
    const std::int64_t row = reach.doppler + doppler, column = reach.range + range;
    maps.push_back(slice_axis(slice_axis(padded, -2, {row, row + map.shape(-2)}), -1,
                              {column, column + map.shape(-1)}));
  }
  return maps;
}

Tensor values_around(const Tensor& map, const Tensor& cells,
                     const std::vector<CellOffset>& offsets) {
  const std::int64_t rows = map.shape(-2), columns = map.shape(-1);
  const auto along = [&](std::int64_t CellOffset::*axis) {
    std::vector<std::int64_t> steps;
    for (const CellOffset& offset : offsets) steps.push_back(offset.*axis);
    return asarray(steps, map.device());
  };
  const Tensor cell = expand_dims(cells, 1);
  const Tensor row = (floor_divide(cell, columns) + along(&CellOffset::doppler)) % rows;
  const Tensor column = (cell + along(&CellOffset::range)) % columns;
  Shape flat = map.shape();
  flat.erase(flat.size() - 1);
  flat[flat.size() - 1] = rows * columns;
  return take(reshape(map, flat), row * columns + column, -1);
}

}  // namespace bk::workloads
