#pragma once

#include <functional>
#include <string>
#include <vector>

#include "generator/schedule.hpp"

namespace bk::cuda {

struct Launch {
  const Schedule& schedule;
  void* fault_record;
  void* partials = nullptr;  ///< Room for the totals of each part of each point.
  std::int64_t merged = 0;   ///< In the launch that merges them, the number of parts.
};

/// The most that `Launch::partials` takes for one reduction of one part of one point.
inline constexpr std::int64_t total_bytes = 16;

/// The kernel `run`, whose one parameter is a structure of 64-bit words.
struct Source {
  std::string text;
  std::vector<std::function<plugin::Word(const Launch&)>> words;
  bool checks_indices = false;
};

Source generate(const Outline& outline, const Variant& variant);

}  // namespace bk::cuda
