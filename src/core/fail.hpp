#pragma once

#include <fmt/core.h>

#include "bk/error.hpp"

namespace bk::detail {

/// Throws the error E with a formatted message.
template <class E, class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(fmt::string_view format, const Args&... args) {
  throw E(fmt::vformat(format, fmt::make_format_args(args...)));
}

}  // namespace bk::detail
