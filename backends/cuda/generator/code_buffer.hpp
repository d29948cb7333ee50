#pragma once

#include <fmt/core.h>

#include <bit>
#include <set>

#include "generator/codegen.hpp"

namespace bk::cuda {

/// The lines of a function, indented by their braces, and the fields of its parameter `in`.
class CodeBuffer {
 public:
  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... arguments) {
    const std::string text = fmt::format(format, std::forward<Args>(arguments)...);
    depth_ -= text.starts_with('}') ? 1 : 0;
    body += std::string(2 * depth_, ' ') + text + '\n';
    depth_ += text.ends_with('{') ? 1 : 0;
  }
  void close() { line("}}"); }

  void open_unrolled(char counter, int count) {
    line("#pragma unroll");
    line("for (int {0} = 0; {0} < {1}; ++{0}) {{", counter, count);
  }

  /// Declares a field, unless it is there already. `read` gives its value for a PassLaunch.
  template <class Read>
  std::string field(std::string_view type, const std::string& name, Read read) {
    if (names_.insert(name).second) {
      fields += fmt::format("  {} {};\n", type, name);
      words.emplace_back(
          [read](const PassLaunch& launch) { return std::bit_cast<plugin::Word>(read(launch)); });
    }
    return "in." + name;
  }

  std::string fields, body;
  decltype(Source::words) words;

 private:
  std::set<std::string> names_;
  std::size_t depth_ = 1;
};

}  // namespace bk::cuda
