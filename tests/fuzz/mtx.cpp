#include "support.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  // A sound file may ask for 2^28 rows, whose 2 GiB would stop the fuzzer. Sizes of 7 to 9 digits
  // are therefore left out.
  int digits = 0;
  for (std::size_t i = 0; i <= size; ++i) {
    const bool digit = i < size && std::isdigit(data[i]) != 0;
    if (!digit && digits >= 7 && digits <= 9) return 0;
    digits = !digit ? 0 : digits > 0 || data[i] != '0' ? digits + 1 : 0;
  }
  try {
    const bk::AnyMatrix matrix = bk::load_mtx(bk::fuzz::file_with(data, size), bk::fuzz::device());
    const auto* sparse = std::get_if<bk::SparseMatrix>(&matrix);
    bk::fuzz::touch(sparse != nullptr ? sparse->indices() : std::get<bk::Tensor>(matrix));
  } catch (const bk::FileError&) {
    // Refusing the input is a right answer.
  }
  return 0;
}
