#pragma once

#include "src/core/graph.hpp"
#include "src/core/staged_function.hpp"

/// Loops and branches as nodes of a Graph. Each holds its body as a StagedFunction, which is traced
/// only when the program is compiled, and then only for the results that something reads.
namespace bk::detail {

/// Which steps a loop takes.
struct Steps {
  enum class Ending : std::uint8_t {
    length,  ///< It takes all `length` steps.
    test,    ///< It stops early once the first part of its state, a bool, is false.
    count,   ///< Its first invariant, an int64, says how many of the steps it takes.
  };

  /// The length of a `while_loop` that has no greatest number of steps.
  static constexpr std::int64_t unbounded = INT64_MAX;

  std::int64_t length = 0;
  bool reverse = false;
  Ending ending = Ending::length;
};

/// The operands are the invariants, the state and the inputs, which have a row for each step. The
/// results are the state and the outputs, which have such rows too. The body takes and gives the
/// same, with one row in place of each input and output. The rows of steps that are not taken are
/// left undefined.
struct Loop {
  static constexpr std::string_view name = "loop";

  std::size_t first_input() const { return invariant_count + state_count; }

  // Each is recorded once, and never shared with an equal one.
  bool operator==(const Loop& other) const { return this == &other; }

  StagedFunction body;
  Steps steps;
  std::size_t invariant_count;
  std::size_t state_count;
};

/// The operands are a bool, and then the inputs of both functions.
struct Branch {
  static constexpr std::string_view name = "cond";

  bool operator==(const Branch& other) const { return this == &other; }

  StagedFunction if_true;
  StagedFunction if_false;
};

Tensors record(Graph& graph, const Loop& loop, Inputs operands);
Tensors record(Graph& graph, const Branch& branch, Inputs operands);

/// The operands of a call that are read, and the results that are computed.
struct LiveParts {
  Marks operands;
  Marks results;
};

/// What a call must do to give the `needed` results. Only a loop or a branch can do less than all.
LiveParts live_parts(const CallNode& node, const Marks& needed);

/// The operand whose memory a result of a call takes over, or -1. That operand is a private copy.
int overwritten_operand(const CallNode& node, std::size_t result);

/// The shape of the rows of `x`, and that of `length` rows like `x`.
Shape row_shape(const Tensor& x);
Shape stacked_shape(const Tensor& x, std::int64_t length);

/// The device of a body or its operands, or else the default one.
Device& device_of(const StagedFunction& body, Inputs operands);

}  // namespace bk::detail
