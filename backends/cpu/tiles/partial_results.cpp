#include "partial_results.hpp"

namespace bk::cpu {
namespace {

constexpr int64_t entry_bytes = 8;

}  // namespace

PartialResults::PartialResults(const TileProgram& program, const plugin::Geometry& geometry,
                               const Tiling& tiling, int64_t trips, Context& context)
    : program_(program), geometry_(geometry), blocks_(trips) {
  for (const AccumulatedSink& accumulated : program.accumulated_sinks)
    block_bytes_ += 2 * entry_bytes * padded_count(accumulated);
  if (!program.serial) blocks_ = Blocks(trips, tiling.work, 8 * static_cast<double>(block_bytes_));
  memory_.emplace(context.allocator(), static_cast<std::size_t>(blocks_.count() * block_bytes_));
}

int64_t PartialResults::padded_count(const AccumulatedSink& accumulated) const {
  return padded_to_cache_lines(geometry_.count(accumulated.store.access));
}

void PartialResults::open(int64_t block, Frame& frame) const {
  std::byte* states = memory_->data() + block * block_bytes_;
  for (const AccumulatedSink& accumulated : program_.accumulated_sinks) {
    for (const int slot : {accumulated.first_slot, accumulated.second_slot}) {
      frame.slots[slot] = states;
      states += entry_bytes * padded_count(accumulated);
    }
    frame.length[scalar_axis] = geometry_.count(accumulated.store.access);
    accumulated.loops.start({.out = accumulated.first_slot, .extra = accumulated.second_slot},
                            frame);
  }
  frame.length[scalar_axis] = 1;
}

void PartialResults::finish(void* const* buffers) const {
  std::byte* states = memory_->data();
  for (const AccumulatedSink& accumulated : program_.accumulated_sinks) {
    finish(accumulated, states, buffers);
    states += 2 * entry_bytes * padded_count(accumulated);
  }
}

void PartialResults::finish(const AccumulatedSink& accumulated, std::byte* states,
                            void* const* buffers) const {
  // The whole buffer is one contiguous tile.
  const std::array<int64_t, plugin::Geometry::record_header> contiguous{};
  Frame frame(plugin::Geometry(0, contiguous), buffers);
  frame.length[scalar_axis] = geometry_.count(accumulated.store.access);
  const int64_t second = entry_bytes * padded_count(accumulated);
  std::array<void*, 4> slots{states, states + second};
  frame.slots = slots.data();

  for (int64_t block = 1; block < blocks_.count(); ++block) {
    slots[2] = states + block * block_bytes_;
    slots[3] = states + block * block_bytes_ + second;
    accumulated.loops.merge({.out = 0, .extra = 1, .in = {2, 3, -1}}, frame);
  }
  // Results overwrite the second array: it is either unused or has entries of the results' size.
  accumulated.loops.finish({.out = 1, .in = {0, 1, -1}}, frame);
  Instruction store = accumulated.store;
  store.access = 0;
  store.access_axes = 0;
  store.in[0] = 1;
  store.loop(store, frame);
}

}  // namespace bk::cpu
