#pragma once

#include <string>
#include <vector>

#include "host.hpp"
#include "plan.hpp"

namespace bk::cpu::native {

struct Source {
  std::string text;  ///< LLVM IR that defines `run`, an Entry.
  std::vector<Loop> loops;
};

Source write_source(const Plan& plan);

}  // namespace bk::cpu::native
