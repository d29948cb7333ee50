// Cooley and Tukey's decimation in time, in radix 4 and depth first, so that the small stages stay
// in the nearest cache.

#include "strip_fft.hpp"

#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "roots.hpp"
#include "vector.hpp"

namespace bk::cpu {

using std::int64_t;

template <class Real>
class StripFft::Run {
 public:
  Run(const StripFft& plan, const std::byte* source, std::byte* target, int64_t pitch,
      std::byte* scratch)
      : plan_(plan),
        length_(std::ssize(plan.order_)),
        source_(source),
        target_(target),
        pitch_(pitch),
        rows_(reinterpret_cast<Row*>(scratch)) {}

  void transform() const {
    const int64_t quarter = length_ / 4;
    for (int64_t first = 0; first < length_; first += quarter) transform_part(first, quarter);
    combine(0, length_, [this](int64_t row, int pack, const Pack& value) {
      if (row + ahead < length_)
        __builtin_prefetch(target_ + (row + ahead) * pitch_ + pack * sizeof(Pack), 1);
      write(value, target_ + row * pitch_ + pack * sizeof(Pack));
    });
  }

 private:
  using Vector = Simd<Real>;
  static constexpr std::size_t lanes = vector_lanes<Real>;

  /// A complex number from each of several columns.
  struct Pack {
    Vector re, im;

    Pack operator+(const Pack& other) const { return {re + other.re, im + other.im}; }
    Pack operator-(const Pack& other) const { return {re - other.re, im - other.im}; }
    Pack operator*(std::complex<Real> root) const {
      return {re * root.real() - im * root.imag(), re * root.imag() + im * root.real()};
    }
  };
  static constexpr int packs = strip_bytes / sizeof(Pack);
  using Row = std::array<Pack, packs>;
  /// How many rows before their use they are fetched.
  static constexpr int64_t ahead = 8;

  /// The order of the columns in a Pack is of no account, so values move only within 16 bytes,
  /// where shuffles are quickest.
  static constexpr std::size_t near = 16 / sizeof(Real);

  template <std::size_t part, std::size_t... lane>
  static Vector parts_of(Vector a, Vector b, std::index_sequence<lane...> /*all*/) {
    return __builtin_shufflevector(
        a, b, (lane / near * near + 2 * lane % near + part + 2 * (lane % near) / near * lanes)...);
  }

  template <std::size_t half, std::size_t... lane>
  static Vector interleaved(Vector re, Vector im, std::index_sequence<lane...> /*all*/) {
    return __builtin_shufflevector(
        re, im, (lane / near * near + (half * near + lane % near) / 2 + lane % 2 * lanes)...);
  }

  /// A backward transform is a forward one with the two parts swapped, before and after.
  Pack directed(const Pack& value) const {
    return plan_.forward_ ? value : Pack{value.im, value.re};
  }

  Pack read(const std::byte* place) const {
    const auto a = load_unaligned<Vector>(place), b = load_unaligned<Vector>(place + vector_bytes);
    constexpr auto all = std::make_index_sequence<lanes>();
    return directed({parts_of<0>(a, b, all), parts_of<1>(a, b, all)});
  }

  void write(const Pack& value, std::byte* place) const {
    const auto [re, im] = directed(value);
    constexpr auto all = std::make_index_sequence<lanes>();
    const Vector a = interleaved<0>(re, im, all), b = interleaved<1>(re, im, all);
    std::memcpy(place, &a, vector_bytes);
    std::memcpy(place + vector_bytes, &b, vector_bytes);
  }

  /// The transform of four points, given to `put` with their numbers.
  template <class Put>
  [[gnu::always_inline]] static void butterfly(Pack a, Pack b, Pack c, Pack d, const Put& put) {
    const Pack even = a + c, odd = b + d, rest = a - c, turned = {b.im - d.im, d.re - b.re};
    put(0, even + odd);
    put(1, rest + turned);
    put(2, even - odd);
    put(3, rest - turned);
  }

  /// Makes `count` rows of the scratch the transform of the source rows that the order puts there.
  // NOLINTNEXTLINE(misc-no-recursion): as deep as half the logarithm of the length.
  void transform_part(int64_t first, int64_t count) const {
    if (count > 16) {
      for (int i = 0; i < 4; ++i) transform_part(first + i * count / 4, count / 4);
    } else {
      for (int64_t i = 0; i < 4; ++i) count == 8 ? leaf<2>(first + 2 * i) : leaf<4>(first + 4 * i);
    }
    combine(first, count,
            [rows = rows_](int64_t row, int pack, const Pack& value) { rows[row][pack] = value; });
  }

  template <int count>
  [[gnu::always_inline]] void leaf(int64_t first) const {
    const int64_t* order = plan_.order_.data();
    std::array<const std::byte*, count> from;
    for (int i = 0; i < count; ++i) {
      from[i] = source_ + order[first + i] * pitch_;
      const std::byte* later = source_ + order[(first + i + 2 * ahead) & (length_ - 1)] * pitch_;
      for (const int64_t byte : {int64_t{0}, int64_t{64}, strip_bytes - 1})
        __builtin_prefetch(later + byte, 0, 2);
    }
    Row* const rows = rows_ + first;
    for (int pack = 0; pack < packs; ++pack) {
      const auto point = [&](int i) { return read(from[i] + pack * sizeof(Pack)); };
      if constexpr (count == 2) {
        const Pack a = point(0), b = point(1);
        rows[0][pack] = a + b;
        rows[1][pack] = a - b;
      } else {
        butterfly(point(0), point(1), point(2), point(3),
                  [&](int i, const Pack& value) { rows[i][pack] = value; });
      }
    }
  }

  /// Joins the transforms in the four quarters of `count` rows.
  template <class Put>
  [[gnu::always_inline]] void combine(int64_t first, int64_t count, const Put& put) const {
    const int64_t quarter = count / 4, step = length_ / count;
    const std::complex<Real>* roots = nullptr;
    if constexpr (std::is_same_v<Real, float>) {
      roots = plan_.float_roots_.data();
    } else {
      roots = plan_.roots_.data();
    }
    const Row* const rows = rows_ + first;
    for (int64_t k = 0; k < quarter; ++k) {
      const std::complex<Real> once = roots[k * step], twice = roots[2 * k * step],
                               thrice = roots[3 * k * step];
      for (int pack = 0; pack < packs; ++pack) {
        butterfly(rows[k][pack], rows[k + quarter][pack] * once,
                  rows[k + 2 * quarter][pack] * twice, rows[k + 3 * quarter][pack] * thrice,
                  [&](int i, const Pack& value) { put(first + k + i * quarter, pack, value); });
      }
    }
  }

  const StripFft& plan_;
  int64_t length_;
  const std::byte* source_;
  std::byte* target_;
  int64_t pitch_;
  Row* rows_;
};

bool StripFft::suits(int64_t length) {
  return length >= 32 && std::has_single_bit(static_cast<std::uint64_t>(length));
}

StripFft::StripFft(int64_t length, bool forward) : forward_(forward) {
  for (int64_t position = 0; position < length; ++position) {
    // Each quarter holds every fourth of its parent's rows, down to leaves of 2 or 4.
    int64_t row = 0, step = 1, count = length;
    for (; count > 4; count /= 4, step *= 4) row += position % count / (count / 4) * step;
    order_.push_back(row + position % count * step);
    roots_.push_back(std::conj(root_of_unity(position, length)));
    float_roots_.emplace_back(roots_.back());
  }
}

template <class Real>
void StripFft::execute(const std::byte* source, std::byte* target, int64_t pitch, int64_t width,
                       std::byte* scratch) const {
  if (width == strip_bytes) return Run<Real>(*this, source, target, pitch, scratch).transform();
  const int64_t length = std::ssize(order_);
  std::byte* const whole = scratch + length * strip_bytes;
  std::memset(whole, 0, length * strip_bytes);
  for (int64_t row = 0; row < length; ++row)
    std::memcpy(whole + row * strip_bytes, source + row * pitch, width);
  Run<Real>(*this, whole, whole, strip_bytes, scratch).transform();
  for (int64_t row = 0; row < length; ++row)
    std::memcpy(target + row * pitch, whole + row * strip_bytes, width);
}

template void StripFft::execute<float>(const std::byte*, std::byte*, int64_t, int64_t,
                                       std::byte*) const;
template void StripFft::execute<double>(const std::byte*, std::byte*, int64_t, int64_t,
                                        std::byte*) const;

}  // namespace bk::cpu
