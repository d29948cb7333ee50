// Sorts many short rows at once, one in each lane of a vector, by Batcher's merge exchange (Knuth,
// The Art of Computer Programming, 5.2.2, algorithm M). It has no branch that depends on the data.

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

#include "vector.hpp"
#include "work.hpp"

namespace bk::cpu {
namespace {

using std::int64_t;

/// The network takes n log^2 n steps. Beyond this length, a radix sort of each row is as quick.
constexpr int64_t max_network_length = 16384;

template <class V>
void merge_exchange(V* x, int64_t length) {
  const auto top = static_cast<int64_t>(std::bit_ceil(static_cast<std::uint64_t>(length))) / 2;
  for (int64_t p = top; p > 0; p /= 2) {
    for (int64_t q = top, r = 0, d = p; d > 0; d = q - p, q /= 2, r = p) {
      // The pairs are i and i + d, for each i whose bit p is that of r.
      for (int64_t k = 0, i = r; i + d < length; ++k, i = k + (k & -p) + r) {
        const V a = x[i], b = x[i + d];
        x[i] = b < a ? b : a;
        x[i + d] = a < b ? b : a;
      }
    }
  }
}

template <class T>
class SortingNetwork final : public plugin::Work {
 public:
  static constexpr int64_t lanes = vector_lanes<T>;

  SortingNetwork(const plugin::SortedValues& work, Context& context)
      : work_(work), context_(context) {}

  void launch(const plugin::Arguments& arguments) const override {
    const auto sort_batches = [&](int64_t begin, int64_t end) {
      const Scratch scratch(context_.allocator(), (work_.length + 1) * sizeof(Simd<T>));
      void* start = scratch.data();
      std::size_t room = (work_.length + 1) * sizeof(Simd<T>);
      auto* columns = static_cast<Simd<T>*>(std::align(sizeof(Simd<T>), 1, start, room));
      for (int64_t row = begin * lanes; row < end * lanes; row += lanes) {
        sort_rows(static_cast<const T*>(arguments.buffers[0]) + row * work_.length,
                  static_cast<T*>(arguments.buffers[1]) + row * work_.length,
                  std::min(lanes, work_.rows - row), columns);
      }
    };
    context_.parallel_for((work_.rows - 1) / lanes + 1, 40.0 * work_.rows * work_.length,
                          std::cref(sort_batches));
  }

 private:
  /// Whether a value has others that the network cannot tell it from: NaN, and -0 beside 0.
  static bool is_awkward(T value) {
    if constexpr (std::is_floating_point_v<T>) {
      return value != value || (value == 0 && std::signbit(value));
    } else {
      return false;
    }
  }

  void sort_rows(const T* rows, T* results, int64_t count, Simd<T>* columns) const {
    const int64_t length = work_.length;
    for (int64_t lane = 0; lane < lanes; ++lane) {
      const T* row = rows + std::min(lane, count - 1) * length;
      for (int64_t i = 0; i < length; ++i) columns[i][lane] = row[i];
    }
    merge_exchange(columns, length);
    for (int64_t lane = 0; lane < count; ++lane) {
      const std::span row(rows + lane * length, length);
      T* result = results + lane * length;
      if (std::ranges::any_of(row, is_awkward)) {
        std::stable_sort(result, std::ranges::copy(row, result).out, [&](T a, T b) {
          if (work_.descending) std::swap(a, b);
          return a < b || (b != b && a == a);
        });
        continue;
      }
      for (int64_t i = 0; i < length; ++i)
        result[i] = columns[work_.descending ? length - 1 - i : i][lane];
    }
  }

  plugin::SortedValues work_;
  Context& context_;
};

}  // namespace

std::unique_ptr<plugin::Work> prepare(const plugin::SortedValues& work, Context& context) {
  if (work.length > max_network_length || (work.rows == 1 && work.length > 512)) return nullptr;
  switch (work.dtype) {
    case int64: return std::make_unique<SortingNetwork<int64_t>>(work, context);
    case uint64: return std::make_unique<SortingNetwork<std::uint64_t>>(work, context);
    case float32: return std::make_unique<SortingNetwork<float>>(work, context);
    default: return std::make_unique<SortingNetwork<double>>(work, context);
  }
}

}  // namespace bk::cpu
