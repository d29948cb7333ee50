#include <bk/bk.hpp>
#include <iostream>

int main() {
  bk::Backend& backend = bk::default_backend();  // BK_BACKEND chooses it.
  const bk::Tensor x = backend.bk_cast(bk::asarray({1, 2, 3, 4, 5, 6, 7, 8}, {2, 4}));

  const auto power = bk::compile([&](const bk::Tensor& rows, const bk::Tensor& shift) {
    return backend.bk_reduce_mean(backend.bk_distcomp(backend.bk_fft(rows - shift)), -1);
  });
  std::cout << bk::info(backend).id << ' ' << power(x, 1.0) << '\n';  // cpu:0 [ 14. 126.]
}
