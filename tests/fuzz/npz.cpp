#include "support.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    const bk::Archive archive = bk::load_npz(bk::fuzz::file_with(data, size), bk::fuzz::device());
    for (const auto& [name, x] : archive.tensors()) bk::fuzz::touch(x);
  } catch (const bk::FileError&) {
    // Refusing the input is a right answer.
  }
  return 0;
}
