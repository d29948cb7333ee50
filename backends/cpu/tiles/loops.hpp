#pragma once

#include <type_traits>

#include "instruction.hpp"

/// The precompiled loops. In `scalars`, bit i says that operand i is one value and not a tile.
namespace bk::cpu {

Loop arithmetic_loop(plugin::Op op, DType type, unsigned scalars);
/// The vector form of an elementary function. Null if there is none.
Loop elementary_loop(plugin::Op op, DType type, unsigned scalars);
/// in[0] * in[1] + in[2], rounded once. Null if the processor lacks it.
Loop multiply_add_loop(DType type, unsigned scalars);
Loop select_loop(DType type, unsigned scalars);
Loop convert_loop(DType from, DType to);
Loop narrow_loop(DType type, DType storage);
Loop check_index_loop();
/// Fills a tile with one value.
Loop splat_loop(DType type);

enum class Indexing { none, scalar, tile };

Loop index_loop();
/// The index, if any, is in[1] for both.
Loop load_loop(DType dtype, Indexing indexing);
Loop store_loop(DType dtype, Indexing indexing);
/// `place_in` in listings. It points `out` at the output buffer if the tile is contiguous there, so
/// that the value is computed in place and its store copies nothing.
Loop redirect_loop(DType dtype);

enum class Summation {
  plain,     ///< In the values' own type.
  wide,      ///< float32 in float64.
  accurate,  ///< As `wide`, and float64 with compensation.
};

/// A reduction's state, or accumulator, is two arrays with at most 8 bytes an entry: the running
/// value, and its rounding error or position if it has one. An instruction with an access addresses
/// them as it would that buffer. The values are in[0], and positions or indices in[1].
struct ReductionLoops {
  Loop start;    ///< Empties a state for each lane.
  Loop combine;  ///< Adds each lane to its own state.
  Loop fold;     ///< Adds all lanes to one state.
  Loop scatter;  ///< Adds each lane to the state that its index picks.
  Loop merge;    ///< Adds the states in[0], in[1] to the states `out`, `extra`.
  Loop finish;   ///< Turns the states in[0], in[1] into results.
};

ReductionLoops reduction_loops(plugin::Reducer reducer, DType type, Summation summation);

/// How a tile holds a compute type. GCC does not vectorise loops over bool.
template <class T>
using Lane = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;

/// Reads a tile, or one value as if it filled a tile.
template <class T, bool scalar>
class Input {
 public:
  Input(const Instruction& instruction, const Frame& frame, int operand)
      : tile_(frame.slot<const T>(instruction.in[operand])), value_(scalar ? *tile_ : T{}) {}
  T operator[](int64_t lane) const { return scalar ? value_ : tile_[lane]; }

 private:
  const T* tile_;
  T value_;
};

}  // namespace bk::cpu
