#include "normalization.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

namespace bk::csv {

std::string trimmed(std::string_view text) {
  if (text.empty() || (is_visible_ascii(text.front()) && is_visible_ascii(text.back())))
    return std::string(text);
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : {" ", "\t", "\u00a0"}) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return std::string(text);
}

std::string normalized(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) return std::string(text);
  utf8proc_uint8_t* bytes = nullptr;
  const utf8proc_ssize_t size = utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                             std::ssize(text), &bytes, UTF8PROC_COMPOSE);
  const std::unique_ptr<void, void (*)(void*)> owner(bytes, std::free);
  if (size == UTF8PROC_ERROR_NOMEM) throw std::bad_alloc();
  // A name that the caller asks for need not be UTF-8.
  std::string result = size < 0 ? std::string(text) : std::string(bytes, bytes + size);
  for (const std::string_view space : {"\u00a0", "\u202f"}) {
    for (auto at = result.find(space); at != std::string::npos; at = result.find(space, at))
      result.replace(at, space.size(), " ");
  }
  return result;
}

std::string folded(std::string_view text) {
  std::string result;
  // Not <cctype>, whose answers follow the locale of the calling program.
  for (const char c : normalized(trimmed(text))) {
    if (c == ' ' || (c >= '\t' && c <= '\r')) continue;
    result += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return result;
}

}  // namespace bk::csv
