#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "generator/schedule.hpp"

/// Generates the CUDA C++ for passes.
namespace bk::cuda {

/// What the parameters of one pass are read from.
struct PassLaunch {
  const Schedule& schedule;
  void* fault_record;
  void* partials;  ///< Room for the accumulators of each part of each point.
  void* arrivals;  ///< Its share of `Context::arrivals`.
};

/// The most that `PassLaunch::partials` takes for one reduction of one part of one point.
inline constexpr std::int64_t accumulator_bytes = 16;

/// The function of one pass, and the structure of 64-bit words that it takes.
struct Source {
  std::string text;
  std::vector<std::function<plugin::Word(const PassLaunch&)>> words;
  bool checks_indices = false;
  bool has_loops = false;
};

Source generate(const LoopNest& nest, const Variant& variant);

/// The source of the kernel `run`, which gives each pass a consecutive range of its thread blocks.
/// Its one parameter holds, for each pass, its words and then its number of blocks.
std::string kernel_text(std::span<const Source> passes);

}  // namespace bk::cuda
