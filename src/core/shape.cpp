#include "bk/shape.hpp"

#include <algorithm>
#include <ostream>

#include "src/core/fail.hpp"

namespace bk {

void Shape::insert(int axis, std::int64_t value) {
  push_back(value);
  std::rotate(begin() + axis, end() - 1, end());
}

void Shape::erase(int axis) {
  std::copy(begin() + axis + 1, end(), begin() + axis);
  --size_;
}

void Shape::throw_too_many_axes() {
  detail::fail<ValueError>("a tensor has at most {} axes", max_rank);
}

std::string to_string(const Shape& shape) {
  std::string text = "[";
  for (const std::int64_t size : shape)
    text += (text.size() > 1 ? ", " : "") + std::to_string(size);
  return text + "]";
}

std::ostream& operator<<(std::ostream& stream, const Shape& shape) {
  return stream << to_string(shape);
}

}  // namespace bk
