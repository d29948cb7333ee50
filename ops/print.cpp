// Printing, in the layout of NumPy's `print` with its default options.

#include <ostream>

#include "bk/ops/rearrange.hpp"
#include "bk/ops/shape.hpp"
#include "ops/number_text.hpp"
#include "src/core/graph.hpp"
#include "src/core/transform_levels.hpp"

namespace bk {
namespace {

constexpr std::int64_t max_unabridged = 1000;
constexpr std::int64_t edge_items = 3;
constexpr std::size_t line_width = 75;

class Printer {
 public:
  explicit Printer(const Tensor& x) : shape_(x.shape()), abridged_(x.size() > max_unabridged) {
    Tensor shown = x;
    for (int axis = 0; axis < x.ndim(); ++axis) {
      if (!is_cut(axis)) continue;
      shown = concat({slice_axis(shown, axis, {.stop = edge_items}),
                      slice_axis(shown, axis, {.start = -edge_items})},
                     axis);
    }
    words_ = detail::aligned_words(shown);
  }

  std::string text() && {
    write_axis(0);
    return std::move(text_);
  }

 private:
  bool is_cut(int axis) const { return abridged_ && shape_[axis] > 2 * edge_items; }

  void write_axis(int axis) {
    const auto below = static_cast<std::size_t>(shape_.size() - axis - 1);
    const std::int64_t count = is_cut(axis) ? 2 * edge_items + 1 : shape_[axis];
    text_ += '[';
    for (std::int64_t i = 0; i < count; ++i) {
      const bool gap = is_cut(axis) && i == edge_items;
      if (below == 0) {
        write_word(gap ? "..." : words_[next_++], i == 0);
        continue;
      }
      if (i != 0)
        text_ += std::string(below, '\n') + std::string(static_cast<std::size_t>(axis) + 1, ' ');
      gap ? void(text_ += "...") : write_axis(axis + 1);
    }
    text_ += ']';
  }

  void write_word(const std::string& word, bool first) {
    const auto rank = static_cast<std::size_t>(shape_.size());
    const std::size_t column = text_.size() - (text_.rfind('\n') + 1);
    if (!first && column + 1 + word.size() > line_width - rank) {
      text_.erase(text_.find_last_not_of(' ') + 1);
      text_ += '\n' + std::string(rank, ' ');
    } else if (!first) {
      text_ += ' ';
    }
    text_ += word;
  }

  Shape shape_;
  bool abridged_;
  std::vector<std::string> words_;
  std::size_t next_ = 0;
  std::string text_;
};

}  // namespace

std::string to_string(const Tensor& x) {
  if (!x.has_value()) return describe(x);
  const Tensor& values = detail::readable("printing", x);
  const detail::TracePause pause;
  if (x.size() == 0) return "[]";
  return x.ndim() == 0 ? detail::scalar_text(values) : Printer(values).text();
}

std::ostream& operator<<(std::ostream& stream, const Tensor& x) { return stream << to_string(x); }

}  // namespace bk
