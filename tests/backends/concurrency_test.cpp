#include <sys/wait.h>
#include <unistd.h>

#include <future>
#include <thread>

#include "tests/support.hpp"

namespace bk::test {
namespace {

void on_threads(int count, const std::function<void(int)>& body) {
  std::vector<std::future<void>> threads;
  for (int number = 1; number <= count; ++number)
    threads.push_back(std::async(std::launch::async, body, number));
  for (std::future<void>& thread : threads) thread.get();
}

/// The largest distance of a spectrum from that of a constant signal.
double error_from_spike(const Tensor& spectrum, double height) {
  return max(abs(spectrum - eye(1, spectrum.size(), 0, float64, spectrum.device()) * height))
      .item<double>();
}

BK_TEST_EVERY_WAY(Threads);

TEST_P(Threads, EightShareABackendItsTensorsAndACompiledFunction) {
  const std::int64_t n = GetParam().starts_with("cpu") ? 300 : 20;
  const Tensor shared = backend.bk_ones({n, n});
  const SparseMatrix identity(repeat(expand_dims(arange(n, int64, backend), 1), 2, 1),
                              backend.bk_ones({n}), {n, n});
  const auto function = [&](const Tensor& x, const Tensor& t) {
    return sum(cumulative_sum(matmul(matmul(x * t, x), identity), 0)[-1]);
  };
  const auto compiled = compile(function);
  on_threads(8, [&](int number) {
    for (int repeat = 0; repeat < 10; ++repeat) {
      const double t = number + repeat;
      EXPECT_TRUE(
          holds(GetParam().ends_with("compiled") ? compiled(shared, t) : function(shared, t),
                {t * static_cast<double>(n * n * n)}));
    }
  });
}

TEST_P(Threads, PlanTransformsAtOnce) {
  on_threads(8, [&](int /*number*/) {
    for (int n = 100; n < 164; ++n)
      EXPECT_LT(error_from_spike(
                    run([](const Tensor& x) { return fft::fft(x); }, backend.bk_ones({n})), n),
                1e-11);
  });
}

TEST_P(Threads, ShareOneLargePlan) {
  // On the cpu, this is enough use for the plan to be measured and replaced along the way.
  const int repeats = GetParam().starts_with("cpu") ? 4 : 1;
  const int length = GetParam().starts_with("cpu") ? 1 << 20 : 1 << 14;
  on_threads(4, [&](int number) {
    for (int repeat = 0; repeat < repeats; ++repeat) {
      const Tensor spectrum = run([](const Tensor& x) { return fft::fft(x); },
                                  full({length}, number, float64, backend));
      EXPECT_LT(error_from_spike(spectrum, number * length), 1e-8);
    }
  });
}

TEST_P(Threads, AForkedChildNeitherHangsNorCrashes) {
  const bool may_run = !GetParam().starts_with("cuda");
  const Backend threaded({.backend = info(backend).id, .precision = float64, .threads = 2});
  const std::int64_t side = GetParam().starts_with("cpu") ? 256 : 16;
  const auto work = [&] {
    return run(
        [](const Tensor& many, const Tensor& square) {
          return stack({sum(many), matmul(square, square)[0][0], real(fft::fftn(square))[0][0]});
        },
        threaded.bk_ones({1000000}), threaded.bk_ones({side, side}));
  };
  const std::vector<Complex> expected{1e6, static_cast<double>(side),
                                      static_cast<double>(side * side)};
  ASSERT_TRUE(holds(work(), expected));
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit((may_run ? holds(work(), expected) : throws<BackendError>(work, "forked")) ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(holds(work(), expected));
}

// ctest gives each test a process of its own, so the cpu module is not yet loaded here.
TEST(Fork, AChildThatIsFirstToLoadTheBackendUsesOneThread) {
  const pid_t child = fork();
  if (child == 0) _exit(info(open_device({.backend = "cpu", .threads = 77})).threads);
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(WEXITSTATUS(status), 1);
}

TEST(Products, AreRightHoweverThreadsShareThem) {
  Device& reference = open_device({.backend = "reference"});
  for (const auto& [m, k, n] :
       {std::array{131, 90, 77}, {1, 700, 301}, {301, 700, 1}, {9, 600, 70}}) {
    // Small integers, whose sums are exact.
    const Tensor a = reshape(arange(m * k, float64, reference) % 7, {m, k});
    const Tensor b = reshape(arange(k * n, float64, reference) % 11, {k, n});
    const std::vector<Complex> expected = matmul(a, b).to_vector<Complex>();
    for (const int threads : {2, 6, 7}) {
      Device& cpu = open_device({.backend = "cpu", .threads = threads});
      const auto by_columns = OF_X(matrix_transpose(contiguous(matrix_transpose(x.to(cpu)))));
      EXPECT_TRUE(holds(matmul(a.to(cpu), b.to(cpu)), expected)) << m << " on " << threads;
      EXPECT_TRUE(holds(matmul(by_columns(a), by_columns(b)), expected)) << m << " on " << threads;
    }
  }
}

TEST(ParallelWork, KeepsEveryBitWhileOthersTakeTheCores) {
  Device& cpu = open_device({.backend = "cpu", .threads = 3, .deterministic = true});
  const Tensor x = RandomStream(1).normal({300, 300}, float32, cpu);
  const auto results = [&] {
    return concat({flatten(matmul(x, x)), flatten(real(fft::fftn(x))), sum(sin(x), 0)})
        .to_vector<float>();
  };
  const std::vector<float> alone = results();
  std::vector<std::jthread> busy(std::size_t{2} * std::thread::hardware_concurrency());
  for (std::jthread& thread : busy)
    thread = std::jthread([](const std::stop_token& stop) {
      while (!stop.stop_requested()) continue;
    });
  for (int round = 0; round < 30; ++round) ASSERT_TRUE(results() == alone) << round;
}

TEST(Kernels, GiveTheSameBitsAtEveryThreadCount) {
  const auto function = [](const Tensor& x, const Tensor& groups) {
    return concat({flatten(sum(x)), sum(sin(x), 0), sum(x * x, 1), flatten(softmax(x * 3 + 1)),
                   scatter_add(zeros_like(x[0]), groups, flatten(x))});
  };
  for (const DType dtype : {float32, float64}) {
    for (const Shape& shape : {Shape{700, 1001}, Shape{3, 200003}, Shape{200003, 3}}) {
      std::vector<std::vector<double>> results;
      for (const int threads : {1, 2, 5}) {
        Device& device = open_device({.backend = "cpu", .threads = threads});
        const Tensor x = RandomStream(1).normal(shape, dtype, device);
        const Tensor groups = arange(x.size(), int64, device) % 3;
        results.push_back(
            concat({function(x, groups), compile(function)(x, groups)}).to_vector<double>());
        EXPECT_TRUE(results.back() == results.front()) << dtype << shape << " on " << threads;
      }
    }
  }
}

}  // namespace
}  // namespace bk::test
