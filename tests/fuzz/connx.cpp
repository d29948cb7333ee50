#include "support.hpp"

/// The input stands in turn for each kind of file in the folder.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace bk::fuzz;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  for (const char* weights : {"0_1.data", "0_2.data"})
    write(weights, {"\1\0\0\0\0\0\0\0\0\0\0\0", 12});
  write("0.text", bytes);
  unless_refused([&] {
    bk::Model(write("model.connx", "connx 5\nopset_import 1 0  13\ngraph 1\n"), device());
  });
  unless_refused([&] { bk::Model(write("model.connx", bytes), device()); });
  unless_refused([&] { touch(bk::load_tensor(write("tensor.data", bytes), device())); });
  return 0;
}
