// Building and converting sparse matrices.

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "bk/ops/creation.hpp"
#include "bk/ops/elementwise.hpp"
#include "bk/ops/index.hpp"
#include "bk/ops/shape.hpp"
#include "ops/operands.hpp"
#include "ops/sparse_data.hpp"
#include "src/core/fail.hpp"
#include "src/core/graph.hpp"

namespace bk {
namespace detail {
namespace {

using std::int64_t;

/// The pattern of `places`, and for each place the position of its entry.
struct Compressed {
  Compressed(const std::vector<int64_t>& places, const Shape& shape, Device& device)
      : targets(places.size() / 2) {
    std::vector<std::int32_t> columns;
    Tensor starts = host_table<int64_t>({shape[0] + 1}, device, [&](int64_t* row_starts) {
      columns = compress(places, shape[0], row_starts);
    });
    pattern = std::make_shared<const Pattern>(shape, std::move(starts),
                                              asarray(columns, {columns.size()}, device));
  }

  std::vector<std::int32_t> compress(const std::vector<int64_t>& places, int64_t rows,
                                     int64_t* starts) {
    // A counting sort by row, after which starts[row] is where that row ends.
    std::fill_n(starts, rows + 1, 0);
    for (std::size_t i = 0; i < targets.size(); ++i) ++starts[places[2 * i] + 1];
    std::partial_sum(starts, starts + rows + 1, starts);
    std::vector<std::pair<int64_t, std::size_t>> sorted(targets.size());
    for (std::size_t i = 0; i < targets.size(); ++i)
      sorted[starts[places[2 * i]]++] = {places[2 * i + 1], i};

    std::vector<std::int32_t> columns;
    auto entry = sorted.begin();
    for (int64_t row = 0; row <= rows; ++row) {
      const auto end = sorted.begin() + std::exchange(starts[row], std::ssize(columns));
      std::sort(entry, end);
      for (int64_t previous = -1; entry != end; previous = entry++->first) {
        if (entry->first != previous) columns.push_back(static_cast<std::int32_t>(entry->first));
        targets[entry->second] = std::ssize(columns) - 1;
      }
    }
    return columns;
  }

  /// Only where no place is repeated.
  Tensor sources() const {
    return host_table<int64_t>({targets.size()}, pattern->columns.device(),
                               [&](int64_t* positions) {
                                 for (int64_t i = 0; i < std::ssize(targets); ++i)
                                   positions[targets[i]] = i;
                               });
  }

  std::vector<int64_t> targets;
  std::shared_ptr<const Pattern> pattern;
};

void check_values(const Tensor& values, int64_t entries) {
  if (values.dtype() == bool_)
    fail<TypeError>("sparse matrix: the values must be numbers, not {}", describe(values));
  if (values.shape() != Shape{entries})
    fail<ValueError>("sparse matrix: {} values are needed, not {}", entries, describe(values));
}

std::vector<int64_t> checked_places(const Tensor& indices, const Shape& shape) {
  if (shape.size() != 2 || std::min(shape[0], shape[1]) < 0 ||
      std::max(shape[0], shape[1]) > INT32_MAX) {
    fail<ValueError>("sparse matrix: the shape must be two sizes from 0 to 2^31 - 1, not {}",
                     to_string(shape));
  }
  if (!is_integer(indices.dtype()))
    fail<TypeError>("sparse matrix: the indices must be integers, not {}", describe(indices));
  if (indices.ndim() != 2 || indices.shape(1) != 2)
    fail<ValueError>("sparse matrix: the indices must be [entries, 2], not {}", describe(indices));
  require_concrete("sparse matrix", indices);
  std::vector<int64_t> places = indices.to_vector<int64_t>();
  for (std::size_t i = 0; i < places.size(); i += 2) {
    if (places[i] >= 0 && places[i] < shape[0] && places[i + 1] >= 0 && places[i + 1] < shape[1])
      continue;
    fail<IndexError>("sparse matrix: entry {}, at [{}, {}], is outside the shape {}", i / 2,
                     places[i], places[i + 1], to_string(shape));
  }
  return places;
}

}  // namespace

Pattern::Pattern(const Shape& sizes, Tensor starts, Tensor entry_columns)
    : shape(sizes), row_starts(std::move(starts)), columns(std::move(entry_columns)) {
  static std::atomic<int64_t> last_number = 0;
  number = ++last_number;
}

std::vector<int64_t> Pattern::places() const {
  const std::vector<int64_t> starts = row_starts.to_vector<int64_t>();
  std::vector<int64_t> all;
  all.reserve(2 * static_cast<std::size_t>(columns.size()));
  int64_t row = 0;
  for (const std::int32_t column : columns.to_vector<std::int32_t>()) {
    while (2 * starts[row + 1] <= std::ssize(all)) ++row;
    all.insert(all.end(), {row, column});
  }
  return all;
}

const Tensor& Pattern::indices() const {
  return indices_.get([&] { return asarray(places(), {columns.size(), 2}, columns.device()); });
}

const Reordering& Pattern::transposed() const {
  return transposed_.get([&] {
    std::vector<int64_t> swapped = places();
    for (std::size_t i = 0; i < swapped.size(); i += 2) std::swap(swapped[i], swapped[i + 1]);
    const Compressed compressed(swapped, {shape[1], shape[0]}, columns.device());
    return Reordering{compressed.pattern, compressed.sources()};
  });
}

SparseMatrix from_places(const std::vector<int64_t>& places, const Tensor& values,
                         const Shape& shape) {
  check_values(values, std::ssize(places) / 2);
  Device& device = values.device();
  const Compressed compressed(places, shape, device);
  const int64_t entries = compressed.pattern->columns.size();
  if (entries == values.size())
    return SparseAccess::make(compressed.pattern, take(values, compressed.sources()));
  // Constant values are summed now, and not on each call of a compiled function.
  std::optional<TracePause> pause;
  if (!data_of(values).is_symbolic()) pause.emplace();
  return SparseAccess::make(compressed.pattern,
                            scatter_add(zeros({entries}, values.dtype(), device),
                                        asarray(compressed.targets, device), values));
}

int64_t pattern_number(const SparseMatrix& matrix) { return pattern_of(matrix).number; }

}  // namespace detail

using namespace detail;

SparseMatrix::SparseMatrix(const Tensor& indices, const Tensor& values, const Shape& shape)
    : SparseMatrix(from_places(checked_places(indices, shape), values, shape)) {}

const Shape& SparseMatrix::shape() const { return data_->pattern->shape; }
const Tensor& SparseMatrix::values() const { return data_->values; }
Tensor SparseMatrix::indices() const { return data_->pattern->indices(); }

SparseMatrix SparseMatrix::with_values(const Tensor& values) const {
  check_values(values, data_->values.size());
  return SparseAccess::make(
      data_->pattern, values.to(*common_device("with_values", &device(), data_of(values).device)));
}

SparseMatrix SparseMatrix::to(Device& device) const {
  if (&device == &this->device()) return *this;
  const Pattern& pattern = *data_->pattern;
  return SparseAccess::make(
      std::make_shared<const Pattern>(pattern.shape, pattern.row_starts.to(device),
                                      pattern.columns.to(device)),
      values().to(device));
}

Tensor SparseMatrix::to_dense() const {
  const Tensor places = matrix_transpose(indices());
  return reshape(scatter(zeros({element_count(shape())}, dtype(), device()),
                         places[0] * shape()[1] + places[1], values()),
                 shape());
}

std::string describe(const SparseMatrix& matrix) {
  return fmt::format("sparse {}{}", name(matrix.dtype()), to_string(matrix.shape()));
}

SparseMatrix matrix_transpose(const SparseMatrix& matrix) {
  const SparseData& data = SparseAccess::data(matrix);
  const Reordering& reordering = data.pattern->transposed();
  const auto build = [&] {
    return SparseAccess::make(reordering.pattern, take(data.values, reordering.sources));
  };
  if (data_of(data.values).is_symbolic()) return build();
  const TracePause pause;
  return data.transposed.get(build);
}

}  // namespace bk
