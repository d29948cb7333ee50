#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "bk/bk.hpp"

/// Seeded random programs, which every way of running must agree on.
namespace bk::test::random {

using std::int64_t;
using Tensors = std::vector<Tensor>;

/// A source of choices that is the same with every standard library.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : state_(seed) {}

  /// Steele, Lea and Flood's SplitMix64.
  std::uint64_t next() {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15U;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9U;
    z = (z ^ z >> 27) * 0x94d049bb133111ebU;
    return z ^ z >> 31;
  }
  int64_t below(int64_t bound) { return static_cast<int64_t>(next() % bound); }
  bool one_in(int64_t count) { return below(count) == 0; }
  /// In [-1, 1).
  double signed_fraction() { return static_cast<double>(next() >> 11) * 0x1p-52 - 1; }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(std::ssize(choices))];
  }

 private:
  std::uint64_t state_;
};

/// Values are numbered: the arguments, a scalar, and then the result of each instruction.
inline constexpr int argument_count = 3, first_result = argument_count + 1;

/// Its seed and its operand's shape decide what it does, so it has a meaning in any program.
struct Instruction {
  std::uint64_t seed;
  int operand;
  bool skipped = false;  ///< Then it gives its operand.
};

struct Transform {
  enum class Kind : std::uint8_t { grad, vmap };

  Kind kind;
  /// For a vmap: its size, and each argument's axis, modulo the places that there are for it.
  int64_t batch = 1;
  std::array<std::optional<int>, argument_count> axes = {};
};

struct Program {
  explicit Program(std::uint64_t from_seed);

  /// Those of the arguments within the first `depth` transforms.
  std::vector<Shape> shapes(std::size_t depth) const;
  /// Where the vmap at `depth` finds each argument's batch.
  std::vector<std::optional<int>> batch_axes(std::size_t depth) const;
  /// The last is positive, so that it can be a divisor.
  Tensors arguments(Device& device) const;

  std::uint64_t seed;
  DType dtype;
  /// A smooth program has fractions and derivatives. Otherwise values are integers that stay small
  /// or wrap, so that any order of operations gives equal results.
  bool smooth;
  int64_t max_elements;
  /// The arguments' axes have these sizes in common, so that they combine.
  std::array<int64_t, 3> sizes{};
  std::vector<Instruction> instructions;
  std::vector<int> results;
  std::vector<Transform> transforms;  ///< The innermost first.
};

/// How loops and branches are written: with the library's ops, or as C++ loops and `where`.
enum class Spelling : std::uint8_t { staged, unrolled };

/// The instructions alone, in the dtype of `arguments`. With a `listing`, it adds a line for each.
Tensors interpret(const Program& program, const Tensors& arguments, const Tensor& scalar,
                  Spelling spelling = Spelling::staged, std::string* listing = nullptr);

/// A program that still `fails`, and from which nothing more can be taken.
Program shrink(Program program, const std::function<bool(const Program&)>& fails);

std::string to_string(const Program& program);

}  // namespace bk::test::random
