#pragma once

#include <cstdint>
#include <functional>

/// The threads that run parallel loops. Each thread that calls has a pool of workers to itself.
namespace bk::cpu {

using RangeFunction = std::function<void(std::int64_t begin, std::int64_t end)>;

/// Calls `body` with ranges that share out [0, count), on up to `threads` threads, the caller among
/// them. It uses fewer while the machine is short of cores, and never waits for a thread that has
/// not started. An exception from `body` is thrown again here.
void run_on_pool(std::int64_t count, int threads, const RangeFunction& body);

/// False within a parallel loop, ours or the program's OpenMP one, and in a forked child, which
/// lacks its parent's workers.
bool may_use_pool();

}  // namespace bk::cpu
