// Draws programs, and shrinks them.

#include "tests/random/program.hpp"

#include <algorithm>
#include <sstream>

namespace bk::test::random {

Program::Program(std::uint64_t from_seed) : seed(from_seed) {
  Dice dice(Dice(seed).next());
  smooth = !dice.one_in(3);
  dtype = smooth ? dice.one_of({float64, float64, float64, complex128, complex128, float32, float32,
                                complex64, float16, bfloat16})
                 : dice.one_of({bool_, int8, int16, int32, int64, uint8, uint16, uint32, uint64,
                                float16, bfloat16, float32, float64, complex64, complex128});
  // Some need tiles and threads. The rest have sizes on and beside each vector width.
  const bool large = !smooth && dice.one_in(16);
  max_elements = large ? 100'000 : 700;
  do {
    for (int64_t& size : sizes)
      size = large ? dice.one_of({1, 2, 17, 40, 300, 1100, 20000})
             : dice.one_in(2)
                 ? 1 + dice.below(5)
                 : (int64_t{8} << dice.below(dice.one_in(4) ? 6 : 3)) - 1 + dice.below(3);
  } while (sizes[0] * sizes[1] * sizes[2] > max_elements);

  for (int64_t count = smooth ? dice.below(3) + dice.one_in(8) : dice.one_in(3); count > 0;
       --count) {
    Transform& transform = transforms.emplace_back(
        Transform{smooth && !dice.one_in(3) ? Transform::Kind::grad : Transform::Kind::vmap});
    if (transform.kind == Transform::Kind::grad) continue;
    transform.batch = 1 + dice.below(3);
    for (std::optional<int>& axis : transform.axes) {
      if (dice.one_in(2)) axis = static_cast<int>(dice.below(12));
    }
    transform.axes[dice.below(argument_count)] = static_cast<int>(dice.below(12));
  }
  // Each transform multiplies the work, so those programs are shorter.
  int values = first_result;
  for (int64_t count = 1 + dice.below(16 / (1 + std::ssize(transforms))); count > 0; --count) {
    // Most read the latest value, which makes chains.
    const int latest = values == first_result ? 0 : values - 1;
    instructions.push_back(
        {dice.next(), dice.one_in(4) ? static_cast<int>(dice.below(values)) : latest});
    ++values;
  }
  results.push_back(values - 1);
  while (dice.one_in(3)) results.push_back(static_cast<int>(dice.below(values)));
}

std::vector<std::optional<int>> Program::batch_axes(std::size_t depth) const {
  std::vector<std::optional<int>> axes;
  for (const Shape& shape : shapes(depth)) {
    const std::optional<int> axis = transforms[depth].axes[axes.size()];
    axes.push_back(axis ? std::optional(*axis % (shape.size() + 1)) : std::nullopt);
  }
  return axes;
}

std::vector<Shape> Program::shapes(std::size_t depth) const {
  if (depth > 0) {
    std::vector<Shape> inner = shapes(depth - 1);
    const std::vector<std::optional<int>> axes = batch_axes(depth - 1);
    for (int i = 0; i < argument_count; ++i) {
      if (axes[i]) inner[i].insert(*axes[i], transforms[depth - 1].batch);
    }
    return inner;
  }
  Dice dice(seed);
  std::vector<Shape> all(argument_count);
  for (int i = 0; i < argument_count; ++i) {
    for (const int64_t size : sizes) {
      if (i == 0 || !dice.one_in(4)) {
        all[i].push_back(size);
      } else if (!all[i].empty() || dice.one_in(2)) {
        all[i].push_back(1);
      }
    }
  }
  return all;
}

Tensors Program::arguments(Device& device) const {
  Dice dice(~seed);
  Tensors made;
  for (const Shape& shape : shapes(transforms.size())) {
    const bool positive = made.size() == argument_count - 1;
    const auto draw = [&] {
      std::vector<double> values(empty(shape, int8, device).size());
      for (double& value : values) {
        value = smooth ? dice.signed_fraction() : static_cast<double>(dice.below(7) - 3);
        if (positive) value = std::abs(value) + (smooth ? 0.5 : 1);
      }
      const Tensor x = asarray(values, shape, device);
      return smooth ? x : astype(x, int64);
    };
    const Tensor real_part = draw();
    made.push_back(
        astype(is_complex(dtype) ? real_part + draw() * std::complex(0.0, 1.0) : real_part, dtype));
  }
  return made;
}

Program shrink(Program program, const std::function<bool(const Program&)>& fails) {
  for (bool progress = true; progress;) {
    progress = false;
    const auto attempt = [&](const std::function<void(Program&)>& change) {
      Program smaller = program;
      change(smaller);
      if (!fails(smaller)) return false;
      program = std::move(smaller);
      return progress = true;
    };
    for (auto i = std::ssize(program.transforms) - 1; i >= 0; --i)
      attempt([&](Program& p) { p.transforms.erase(p.transforms.begin() + i); });
    for (auto i = std::ssize(program.results) - 1; i >= 0 && program.results.size() > 1; --i)
      attempt([&](Program& p) { p.results.erase(p.results.begin() + i); });
    for (auto i = std::ssize(program.instructions) - 1; i >= 0; --i) {
      if (!program.instructions[i].skipped)
        attempt([&](Program& p) { p.instructions[i].skipped = true; });
    }
    for (std::size_t axis = 0; axis < program.sizes.size(); ++axis) {
      const int64_t size = program.sizes[axis];
      for (const int64_t less : {int64_t{1}, int64_t{2}, size / 2 + 1, size - 1}) {
        if (less >= 1 && less < size && attempt([&](Program& p) { p.sizes[axis] = less; })) break;
      }
    }
  }
  return program;
}

std::string to_string(const Program& program) {
  Program plain = program;
  plain.transforms.clear();
  std::string listing;
  try {
    interpret(plain, plain.arguments(open_device({.backend = "reference"})), 0.5,
              Spelling::unrolled, &listing);
  } catch (const Error& error) {
    listing += std::string("and then: ") + error.what() + "\n";
  }
  std::ostringstream text;
  text << listing;
  for (std::size_t depth = 0; depth < program.transforms.size(); ++depth) {
    const Transform& transform = program.transforms[depth];
    if (transform.kind == Transform::Kind::grad) {
      text << "under grad\n";
      continue;
    }
    text << "under a vmap of " << transform.batch << ", along the axes";
    for (const std::optional<int> axis : program.batch_axes(depth))
      text << ' ' << (axis ? std::to_string(*axis) : "none");
    text << '\n';
  }
  return text.str();
}

}  // namespace bk::test::random
