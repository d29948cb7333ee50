#include "support.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  // The first two bytes choose up to four operands, and the rest are the subscripts.
  if (size < 2) return 0;
  const std::array<bk::Shape, 8> shapes{
      {{}, {2}, {2, 2}, {2, 3}, {3, 1}, {0, 2}, {2, 2, 2}, {1, 3, 2, 3}}};
  std::vector<bk::Tensor> operands;
  const unsigned choices = data[0] << 8U | data[1];
  for (unsigned i = 0; i <= choices >> 14; ++i)
    operands.push_back(bk::ones(shapes[choices >> (3 * i) & 7U], bk::float32, bk::fuzz::device()));
  try {
    bk::fuzz::touch(bk::einsum(std::string(data + 2, data + size), operands));
  } catch (const bk::ValueError&) {
    // Refusing the input is a right answer.
  }
  return 0;
}
