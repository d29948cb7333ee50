#include "support.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace bk::fuzz;
  write("weights.bin", std::string(32, '\1'));
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  unless_refused([&] { bk::Model(write("model.onnx", bytes), device()); });
  unless_refused([&] { touch(bk::load_tensor(write("tensor.pb", bytes), device())); });
  return 0;
}
