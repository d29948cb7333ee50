// The precompiled loops that load, store, gather and scatter.

#include "bk/plugin/storage.hpp"
#include "loops.hpp"
#include "streaming.hpp"

namespace bk::cpu {
namespace {

/// The elements of a buffer that one tile addresses.
template <class Stored, Indexing indexing>
struct Elements {
  Elements(const Instruction& instruction, const Frame& frame)
      : stride(frame.stride(instruction) * instruction.parts), lanes(frame.lanes(instruction)) {
    int64_t at = frame.address(instruction) * instruction.parts + instruction.part;
    if constexpr (indexing != Indexing::none) {
      step = frame.geometry.step(instruction.access) * instruction.parts;
      indices = frame.slot<const int64_t>(instruction.in[1]);
    }
    if constexpr (indexing == Indexing::scalar) at += step * indices[0];
    first = static_cast<Lane<Stored>*>(frame.buffers[instruction.buffer]) + at;
  }

  /// Calls `action` with each lane and its element, in order.
  template <class Action>
  [[gnu::always_inline]] void for_each(Action action) const {
    // Copies, which the compiler knows that no store can change.
    Lane<Stored>* const base = first;
    const int64_t gap = stride;
    const int64_t count = lanes;
    if constexpr (indexing == Indexing::tile) {
      const int64_t scale = step;
      const int64_t* const index = indices;
      for (int64_t i = 0; i < count; ++i) action(i, base[i * gap + index[i] * scale]);
    } else if (gap == 1) {
#pragma omp simd
      for (int64_t i = 0; i < count; ++i) action(i, base[i]);
    } else if (std::is_floating_point_v<Stored> && gap == 2) {
#pragma omp simd
      for (int64_t i = 0; i < count; ++i) action(i, base[2 * i]);
    } else {
#pragma GCC unroll 4
      for (int64_t i = 0; i < count; ++i) action(i, base[i * gap]);
    }
  }

  Lane<Stored>* first;
  int64_t stride;
  int64_t lanes;
  int64_t step = 0;
  const int64_t* indices = nullptr;
};

template <class Stored>
constexpr bool is_stored_as_computed = std::is_same_v<Stored, plugin::Computed<Stored>>;

template <class Stored, Indexing indexing>
void load(const Instruction& instruction, Frame& frame) {
  using T = Lane<plugin::Computed<Stored>>;
  const Elements<Stored, indexing> elements(instruction, frame);
  if (is_stored_as_computed<Stored> && indexing != Indexing::tile && elements.stride == 1) {
    frame.slots[instruction.out] = elements.first;
    return;
  }
  frame.slots[instruction.out] = frame.registers[instruction.out];
  T* out = frame.slot<T>(instruction.out);
  elements.for_each([out](int64_t i, Lane<Stored>& element) { out[i] = static_cast<T>(element); });
}

template <class Stored, Indexing indexing>
void store(const Instruction& instruction, Frame& frame) {
  const Elements<Stored, indexing> elements(instruction, frame);
  if (frame.slots[instruction.in[0]] == elements.first && elements.stride == 1) return;
  const auto* values = frame.slot<const Lane<plugin::Computed<Stored>>>(instruction.in[0]);
  if (is_stored_as_computed<Stored> && indexing != Indexing::tile && elements.stride == 1 &&
      frame.streams(instruction))
    return stream(reinterpret_cast<std::byte*>(elements.first),
                  reinterpret_cast<const std::byte*>(values), elements.lanes * sizeof *values);
  elements.for_each([values](int64_t i, Lane<Stored>& element) {
    element = static_cast<Lane<Stored>>(values[i]);
  });
}

template <class Stored>
void redirect(const Instruction& instruction, Frame& frame) {
  const Elements<Stored, Indexing::none> elements(instruction, frame);
  if (elements.stride == 1 && !frame.streams(instruction))
    frame.slots[instruction.out] = elements.first;
}

void index(const Instruction& instruction, Frame& frame) {
  auto* out = frame.slot<int64_t>(instruction.out);
  const int64_t first = frame.address(instruction);
  const int64_t stride = frame.stride(instruction);
  const int64_t lanes = frame.lanes(instruction);
  for (int64_t i = 0; i < lanes; ++i) out[i] = first + i * stride;
}

}  // namespace

Loop index_loop() { return index; }

Loop load_loop(DType dtype, Indexing indexing) {
  return plugin::visit_stored(dtype, [&]<class Stored>(Stored) {
    constexpr std::array<Loop, 3> loops{
        load<Stored, Indexing::none>, load<Stored, Indexing::scalar>, load<Stored, Indexing::tile>};
    return loops[static_cast<std::size_t>(indexing)];
  });
}

Loop store_loop(DType dtype, Indexing indexing) {
  return plugin::visit_stored(dtype, [&]<class Stored>(Stored) {
    constexpr std::array<Loop, 3> loops{store<Stored, Indexing::none>,
                                        store<Stored, Indexing::scalar>,
                                        store<Stored, Indexing::tile>};
    return loops[static_cast<std::size_t>(indexing)];
  });
}

Loop redirect_loop(DType dtype) {
  return plugin::visit_computed(dtype, []<class T>(T) -> Loop { return redirect<T>; });
}

}  // namespace bk::cpu
