#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace bk::cpu {

/// Columns are transformed in strips this many bytes wide, which is two cache lines.
inline constexpr std::int64_t strip_bytes = 128;

/// Complex transforms down a strip of a matrix, with one column in each lane of a vector. Unlike
/// FFTW's along lines, they need no transposes, and no shuffles between their stages.
class StripFft {
 public:
  /// Whether `length` is a power of two, and not a very small one.
  static bool suits(std::int64_t length);

  StripFft(std::int64_t length, bool forward);

  /// The working memory that `execute` needs, aligned to 64 bytes.
  std::size_t scratch_bytes() const { return 2 * order_.size() * strip_bytes; }

  /// A strip of `width` bytes, at most `strip_bytes`, whose rows are `pitch` bytes apart. The
  /// arrays may be the same.
  template <class Real>
  void execute(const std::byte* source, std::byte* target, std::int64_t pitch, std::int64_t width,
               std::byte* scratch) const;

 private:
  template <class Real>
  class Run;

  bool forward_;
  std::vector<std::int64_t> order_;          ///< The rows, in the order that they are read.
  std::vector<std::complex<double>> roots_;  ///< exp(-2 pi i k / length)
  std::vector<std::complex<float>> float_roots_;
};

}  // namespace bk::cpu
