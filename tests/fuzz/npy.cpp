#include "support.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    bk::fuzz::touch(bk::load_npy(bk::fuzz::file_with(data, size), bk::fuzz::device()));
  } catch (const bk::FileError&) {
    // Refusing the input is a right answer.
  }
  return 0;
}
