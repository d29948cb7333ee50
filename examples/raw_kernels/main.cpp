// Three CUDA kernels written by hand, launched on tensors.

#include <bk/bk.hpp>
#include <iostream>

constexpr const char* source = R"(
__global__ void twice(const float* x, float* out) {
  const int at = threadIdx.y * blockDim.x + threadIdx.x;
  out[at] = 2 * x[at];
}

template <class T>
__global__ void add(const T* a, const T* b, T* out, long long count) {
  const long long at = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  if (at < count) out[at] = a[at] + b[at];
}

__global__ void greet() { printf("thread %u of block %u\n", threadIdx.x, blockIdx.x); }
)";

int main() try {
  using bk::cuda::Output;
  using bk::cuda::RawKernel;
  const bk::Backend gpu("cuda", bk::float32);
  const bk::Tensor x = bk::reshape(bk::arange(16, bk::float32, gpu), {4, 4});
  const Output like_x{x.shape(), x.dtype()};

  const bk::Tensor doubled =
      RawKernel(gpu, source, "twice").launch({.block = {4, 4}}, {x, like_x})[0];
  std::cout << doubled << '\n';

  const RawKernel add(gpu, source, "add<float>");
  const bk::cuda::LaunchOptions enough{.grid = {(x.size() + 255) / 256}, .block = {256}};
  std::cout << add.launch(enough, {x, doubled, like_x, x.size()})[0] << std::endl;

  RawKernel(gpu, source, "greet").launch({.grid = {2}, .block = {3}}, {});
  bk::synchronize(gpu);  // What a kernel prints appears when the host waits for it.
} catch (const bk::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
