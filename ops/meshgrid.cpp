#include <utility>

#include "bk/ops/rearrange.hpp"
#include "bk/ops/shape.hpp"

namespace bk {

std::vector<Tensor> qualified::meshgrid(const std::vector<Tensor>& vectors, GridIndexing indexing) {
  Shape grid;
  for (const Tensor& vector : vectors) grid.push_back(vector.size());
  const bool swapped = indexing == GridIndexing::xy && grid.size() > 1;
  if (swapped) std::swap(grid[0], grid[1]);

  std::vector<Tensor> coordinates;
  for (int i = 0; i < grid.size(); ++i) {
    Shape line = Shape::filled(grid.size(), 1);
    line[swapped && i < 2 ? 1 - i : i] = vectors[i].size();
    coordinates.push_back(broadcast_to(reshape(vectors[i], line), grid));
  }
  return coordinates;
}

}  // namespace bk
