#pragma once

// What a kernel that the host compiler has built shares with the simulator. It includes nothing, so
// that kernels build quickly and lack the standard headers, as they do under NVRTC.

namespace bk::simulator {

/// The most shared memory that a block may ask for, as on a card of compute capability 9.0.
inline constexpr int max_shared_bytes = 227 << 10;

struct Triple {
  unsigned x, y, z;
};

struct Machine {
  Triple thread, block, block_size, grid_size;
  void (*barrier)();
  unsigned (*shuffle)(unsigned mask, unsigned word, int source);
  void (*misaligned)();
};

struct Entry {
  void (*call)(void** arguments);
  const unsigned long* sizes;  ///< Of each parameter, and then 0.
  char* shared_begin;
  char* shared_end;
};

}  // namespace bk::simulator
