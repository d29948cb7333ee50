// Prints the listings of the compiler's stages that BK_DUMP asks for.

#include "bk/plugin/dump.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <iostream>

namespace bk::plugin {

bool is_dumped(std::string_view stage) {
  const char* setting = std::getenv("BK_DUMP");
  if (setting == nullptr) return false;
  const std::string stages = fmt::format(",{},", setting);
  return stages.find(",all,") != std::string::npos ||
         stages.find(fmt::format(",{},", stage)) != std::string::npos;
}

void dump(std::string_view stage, std::string_view listing) {
  std::cerr << fmt::format("== {}\n{}", stage, listing);
}

}  // namespace bk::plugin
