#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "bk/ops/sparse.hpp"

namespace bk::detail {

/// A value that is made on first use and then kept. Threads that race may each make it.
template <class T>
class Lazy {
 public:
  Lazy() = default;
  Lazy(const Lazy&) = delete;
  Lazy& operator=(const Lazy&) = delete;
  ~Lazy() { delete value_.load(); }

  template <class Make>
  const T& get(Make make) const {
    const T* known = value_.load(std::memory_order_acquire);
    if (known != nullptr) return *known;
    auto made = std::make_unique<const T>(make());
    return value_.compare_exchange_strong(known, made.get()) ? *made.release() : *known;
  }

 private:
  mutable std::atomic<const T*> value_ = nullptr;
};

struct CholeskyAnalysis;
struct Pattern;

/// A pattern, and for each of its entries the position of the value in some other list.
struct Reordering {
  std::shared_ptr<const Pattern> pattern;
  Tensor sources;
};

/// Where a sparse matrix has entries, as `plugin::SparseProduct` wants it.
struct Pattern {
  Pattern(const Shape& sizes, Tensor starts, Tensor entry_columns);

  /// The row and then the column of each entry, on the host.
  std::vector<std::int64_t> places() const;
  /// The same as an int64 tensor [entries, 2] on the device.
  const Tensor& indices() const;
  const Reordering& transposed() const;

  std::int64_t number;
  Shape shape;
  Tensor row_starts;
  Tensor columns;
  Lazy<std::shared_ptr<const CholeskyAnalysis>> cholesky_analysis;

 private:
  Lazy<Tensor> indices_;
  Lazy<Reordering> transposed_;
};

struct SparseData {
  SparseData(std::shared_ptr<const Pattern> shared, Tensor entry_values)
      : pattern(std::move(shared)), values(std::move(entry_values)) {}

  std::shared_ptr<const Pattern> pattern;
  Tensor values;
  Lazy<SparseMatrix> transposed;
};

struct SparseAccess {
  static const SparseData& data(const SparseMatrix& matrix) { return *matrix.data_; }
  static SparseMatrix make(std::shared_ptr<const Pattern> pattern, const Tensor& values) {
    return SparseMatrix(std::make_shared<const SparseData>(std::move(pattern), values));
  }
};

inline const Pattern& pattern_of(const SparseMatrix& matrix) {
  return *SparseAccess::data(matrix).pattern;
}

/// The matrix with `values` at `places`, which holds a row and a column for each, in any order.
SparseMatrix from_places(const std::vector<std::int64_t>& places, const Tensor& values,
                         const Shape& shape);

}  // namespace bk::detail
