#include <cufftXt.h>
#include <fftw3.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <utility>
#include <vector>

#include "simulator.hpp"

using namespace bk::simulator;

namespace {

using Complex = std::complex<double>;

constexpr std::size_t work_bytes = 4096;

struct Plan {
  int device = current_device();
  cudaStream_t stream = nullptr;
  bool allocates = true;
  void* work = nullptr;
  std::vector<int> lengths;
  long long batch = 0;
  cudaDataType in = CUDA_C_32F, out = CUDA_C_32F;
};

std::map<cufftHandle, Plan>& plans = *new std::map<cufftHandle, Plan>;
cufftHandle next_handle = 0;

bool is_real(cudaDataType type) { return type == CUDA_R_32F || type == CUDA_R_64F; }

Plan& plan_of(cufftHandle handle) {
  require(plans.contains(handle), "there is no such plan");
  require(plans[handle].device == current_device(), "the plan's device must be current");
  return plans[handle];
}

/// The place in a whole spectrum of the negated frequency.
long long mirrored(const Plan& plan, long long at) {
  long long mirror = 0, stride = 1;
  for (auto length = plan.lengths.rbegin(); length != plan.lengths.rend(); stride *= *length++)
    mirror += (*length - at / stride % *length) % *length * stride;
  return at - at % stride + mirror;
}

/// The manual lets a batched plan "combine signal from different batches". Here all real plans do,
/// and complex ones of an odd length. A signal is added to its neighbour and taken off again, so it
/// shares the neighbour's NaN, overflow and rounding.
template <class Real>
void mix_neighbours(const Plan& plan, Real* out, long long reals) {
  if (plan.in == plan.out && plan.lengths.back() % 2 == 0) return;
  const long long size = reals / plan.batch;
  for (Real* first = out; first + 2 * size <= out + reals; first += 2 * size) {
    for (Real *a = first, *b = first + size; a < first + size; ++a, ++b) {
      const Real both = *a + *b;
      *b = both - std::exchange(*a, both - *b);
    }
  }
}

template <class Real>
void transform(const Plan& plan, Real* in, Real* out, long long count, int direction) {
  const int length = plan.lengths.back(), bins = length / 2 + 1;
  const auto half = [&](long long at) { return at / length * bins + at % length; };
  const auto read = [&](long long at) { return Complex(in[2 * at], in[2 * at + 1]); };
  std::vector<Complex> data(count);
  for (long long at = 0; at < count; ++at) {
    if (!is_real(plan.out)) {
      data[at] = is_real(plan.in) ? in[at] : read(at);
    } else if (const long long mirror = mirrored(plan, at); mirror % length >= bins) {
      data[at] = read(half(at));
    } else {
      // Where both of a pair are given, the result is undefined unless they are conjugates.
      data[at] = std::conj(read(half(mirror)));
      if (at % length < bins && data[at] != read(half(at))) data[at] = NAN;
    }
  }

  auto* values = reinterpret_cast<fftw_complex*>(data.data());
  const auto distance = static_cast<int>(count / plan.batch);
  fftw_plan whole = fftw_plan_many_dft(static_cast<int>(plan.lengths.size()), plan.lengths.data(),
                                       static_cast<int>(plan.batch), values, nullptr, 1, distance,
                                       values, nullptr, 1, distance, direction, FFTW_ESTIMATE);
  fftw_execute(whole);
  fftw_destroy_plan(whole);

  if (is_real(plan.out)) std::memset(in, poison, count / length * bins * 2 * sizeof(Real));
  for (long long at = 0; at < count; ++at) {
    if (is_real(plan.out)) {
      out[at] = static_cast<Real>(data[at].real());
    } else if (!is_real(plan.in) || at % length < bins) {
      reinterpret_cast<std::complex<Real>*>(out)[is_real(plan.in) ? half(at) : at] =
          std::complex<Real>(data[at]);
    }
  }
  mix_neighbours(
      plan, out,
      is_real(plan.out) ? count : 2 * (is_real(plan.in) ? count / length * bins : count));
}

template <class Real>
void queue_transform(const Plan& plan, void* input, void* output, int direction) {
  long long count = plan.batch;
  for (const int length : plan.lengths) count *= length;
  const long long bins = count / plan.lengths.back() * (plan.lengths.back() / 2 + 1);
  const auto side = [&](void* address, cudaDataType own, cudaDataType other) {
    require(reinterpret_cast<std::uintptr_t>(address) % (2 * sizeof(Real)) == 0,
            "real data too must be aligned as complex data is");
    return elements<Real>(address, is_real(own) ? count : 2 * (is_real(other) ? bins : count));
  };
  require(input != output || plan.in == plan.out, "the simulator lacks real transforms in place");
  if (plan.in != plan.out) direction = is_real(plan.in) ? CUFFT_FORWARD : CUFFT_INVERSE;
  enqueue(plan.stream,
          [=, in = side(input, plan.in, plan.out), out = side(output, plan.out, plan.in),
           work = plan.allocates ? nullptr : translate(plan.work, work_bytes)] {
            if (work != nullptr) std::memset(work, 0, work_bytes);
            transform(plan, in, out, count, direction);
          });
}

}  // namespace

cufftResult cufftCreate(cufftHandle* handle) {
  return call(CUFFT_INVALID_VALUE, [&] { plans[*handle = next_handle++]; });
}

cufftResult cufftDestroy(cufftHandle handle) {
  return call(CUFFT_INVALID_PLAN,
              [&] { require(plans.erase(handle) == 1, "there is no such plan"); });
}

cufftResult cufftSetAutoAllocation(cufftHandle handle, int allocates) {
  return call(CUFFT_INVALID_PLAN, [&] {
    require(plan_of(handle).lengths.empty(), "allocation is chosen before planning");
    plan_of(handle).allocates = allocates != 0;
  });
}

cufftResult cufftSetStream(cufftHandle handle, cudaStream_t stream) {
  return call(CUFFT_INVALID_PLAN, [&] { plan_of(handle).stream = stream; });
}

cufftResult cufftSetWorkArea(cufftHandle handle, void* work) {
  return call(CUFFT_INVALID_PLAN, [&] { plan_of(handle).work = work; });
}

cufftResult cufftXtMakePlanMany(cufftHandle handle, int rank, long long* n, long long* inembed,
                                long long, long long, cudaDataType inputtype, long long* onembed,
                                long long, long long, cudaDataType outputtype, long long batch,
                                std::size_t* workSize, cudaDataType executiontype) {
  return call(CUFFT_INVALID_VALUE, [&] {
    require(rank >= 1 && rank <= 3, "a plan has one to three dimensions");
    require(batch >= 1 && *std::min_element(n, n + rank) >= 1, "sizes must be positive");
    require(inembed == nullptr && onembed == nullptr, "the simulator lacks embedded layouts");
    const cudaDataType real = executiontype == CUDA_C_32F ? CUDA_R_32F : CUDA_R_64F;
    require(!is_real(executiontype) &&
                ((inputtype == executiontype && (outputtype == real || outputtype == inputtype)) ||
                 (inputtype == real && outputtype == executiontype)),
            "the types are those of no transform");
    Plan& plan = plan_of(handle);
    plan.lengths.assign(n, n + rank);
    plan.batch = batch;
    plan.in = inputtype;
    plan.out = outputtype;
    *workSize = work_bytes;
  });
}

cufftResult cufftXtExec(cufftHandle handle, void* input, void* output, int direction) {
  return call(CUFFT_INVALID_VALUE, [&] {
    const Plan& plan = plan_of(handle);
    const bool single = plan.in == CUDA_C_32F || plan.in == CUDA_R_32F;
    (single ? queue_transform<float> : queue_transform<double>)(plan, input, output, direction);
  });
}
