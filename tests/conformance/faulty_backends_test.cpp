// The runner must catch each kind of fault, and pass backends that are unusual but right.

#include <cstring>

#include "bk/conformance.hpp"
#include "src/conformance/forwarding_device.hpp"
#include "tests/support.hpp"

namespace bk::test {
namespace {

using conformance::ForwardingDevice;
using conformance::Served;
using plugin::Arguments;
using plugin::Kernel;
using plugin::Work;

Device& reference() { return open_device({.backend = "reference"}); }

using Launcher = std::function<void(const Work&, const Arguments&)>;

class AlteredWork final : public Work {
 public:
  AlteredWork(std::unique_ptr<Work> work, Launcher launcher)
      : work_(std::move(work)), launcher_(std::move(launcher)) {}
  void launch(const Arguments& arguments) const override { launcher_(*work_, arguments); }

 private:
  std::unique_ptr<Work> work_;
  Launcher launcher_;
};

struct Fault {
  std::function<void(Kernel&)> in_kernel = [](Kernel&) {};
  std::string kind =
      {};  ///< Of the work that `in_launch` runs, or that is declined if that is absent.
  Launcher in_launch = {};
};

class FaultyDevice final : public ForwardingDevice {
 public:
  explicit FaultyDevice(Fault fault) : ForwardingDevice(reference()), fault_(std::move(fault)) {}

  Prepared prepare_kernel(const Kernel& kernel) override {
    Kernel altered = kernel;
    fault_.in_kernel(altered);
    return ForwardingDevice::prepare_kernel(altered);
  }

 private:
  Prepared prepared(Prepared work, std::string_view kind) override {
    if (kind != fault_.kind) return work;
    return fault_.in_launch ? std::make_unique<AlteredWork>(std::move(work), fault_.in_launch)
                            : nullptr;
  }

  Fault fault_;
};

/// Devices live until the process ends.
conformance::OpResult check(const Fault& fault, const std::string& filter) {
  return conformance::run(*new FaultyDevice(fault), {.filter = filter}).at(0);
}

testing::AssertionResult fails_with(const conformance::OpResult& result, const std::string& text) {
  if (result.failures.empty()) return testing::AssertionFailure() << "it passes";
  if (result.failures[0].message.find(text) == std::string::npos)
    return testing::AssertionFailure() << result.failures[0].message;
  return testing::AssertionSuccess();
}

void replace_op(Kernel& kernel, plugin::Op from, plugin::Op to) {
  for (plugin::Value& value : kernel.values) value.op = value.op == from ? to : value.op;
}

TEST(FaultyBackend, WithoutAFaultPasses) {
  EXPECT_TRUE(check({}, "maximum/float32/*").failures.empty());
}

TEST(FaultyBackend, WrongOperationIsCaught) {
  const Fault fault{
      [](Kernel& kernel) { replace_op(kernel, plugin::Op::less_equal, plugin::Op::less); }};
  EXPECT_TRUE(fails_with(check(fault, "less_equal/int8/*"), "eager: element"));
}

TEST(FaultyBackend, FaultInCompiledKernelsAloneIsCaught) {
  const Fault fault{[](Kernel& kernel) {
    if (!kernel.fixed_sizes.empty()) replace_op(kernel, plugin::Op::sin, plugin::Op::tanh);
  }};
  EXPECT_TRUE(fails_with(check(fault, "sin/float64/odd"), "compiled: element"));
}

TEST(FaultyBackend, LostPrecisionIsCaught) {
  const Fault fault{.kind = "matrix product",
                    .in_launch = [](const Work& work, const Arguments& arguments) {
                      work.launch(arguments);
                      double& first = *static_cast<double*>(arguments.buffers[2]);
                      first = static_cast<float>(first);
                    }};
  EXPECT_TRUE(fails_with(check(fault, "matmul/float64/odd"), "element 0"));
}

TEST(FaultyBackend, LostNanIsCaughtByTheSpecialValuesAlone) {
  const Fault fault{.kind = "scan", .in_launch = [](const Work& work, const Arguments& arguments) {
                      work.launch(arguments);
                      // The odd and the special operands both have 135 elements.
                      for (float& value : std::span(static_cast<float*>(arguments.buffers[1]), 135))
                        value = value == value ? value : 0;
                    }};
  EXPECT_TRUE(check(fault, "cumulative_max/float32/odd").failures.empty());
  EXPECT_TRUE(fails_with(check(fault, "cumulative_max/float32/special"), "should be nan"));
}

TEST(FaultyBackend, IgnoredOffsetIsCaught) {
  const Fault fault{
      .kind = "kernel", .in_launch = [](const Work& work, const Arguments& arguments) {
        std::vector<std::int64_t> sizes(arguments.sizes.begin(), arguments.sizes.end());
        // A kernel of one operand has its rank in extents, and two records of 3 more.
        sizes[(sizes.size() - 6) / 3] = 0;
        work.launch({arguments.buffers, arguments.scalars, sizes});
      }};
  EXPECT_TRUE(check(fault, "negative/int32/odd").failures.empty());
  EXPECT_TRUE(fails_with(check(fault, "negative/int32/offset"), "element"));
}

TEST(FaultyBackend, UnwrittenResultIsCaught) {
  EXPECT_TRUE(
      fails_with(check({.kind = "kernel", .in_launch = [](const Work&, const Arguments&) {}},
                       "zeros/float32/odd"),
                 "should be 0"));
}

TEST(FaultyBackend, WritePastTheResultIsCaught) {
  const Fault fault{.kind = "sort", .in_launch = [](const Work& work, const Arguments& arguments) {
                      work.launch(arguments);
                      static_cast<std::int64_t*>(arguments.buffers[1])[135] = 0;
                    }};
  EXPECT_TRUE(
      fails_with(check(fault, "argsort/float32/odd"), "written past a buffer of 1080 bytes"));
}

TEST(FaultyBackend, ChangedOperandIsCaught) {
  const Fault fault{.kind = "fft", .in_launch = [](const Work& work, const Arguments& arguments) {
                      work.launch(arguments);
                      std::memset(arguments.buffers[0], 0, 8);
                    }};
  EXPECT_TRUE(fails_with(check(fault, "irfft/complex64/odd"), "operand 0 was changed"));
}

TEST(FaultyBackend, ExceptionIsAFailure) {
  const Fault fault{[](Kernel&) { throw BackendError("not written yet"); }};
  EXPECT_TRUE(fails_with(check(fault, "exp/float32/odd"), "not written yet"));
}

TEST(FaultyBackend, DeclinedKernelIsAFailure) {
  EXPECT_TRUE(fails_with(check({.kind = "kernel"}, "exp/float32/odd"), "declines a Kernel"));
}

TEST(FaultyBackend, AFailuresTrialRepeatsIt) {
  const Fault fault{
      [](Kernel& kernel) { replace_op(kernel, plugin::Op::ceil, plugin::Op::floor); }};
  const conformance::Failure failure = check(fault, "ceil/float16/*").failures.back();
  const conformance::OpResult again = check(fault, failure.trial);
  EXPECT_EQ(again.trials, 1);
  EXPECT_TRUE(fails_with(again, failure.message));
}

TEST(ConformanceRunner, RefusesAFilterThatMatchesNothing) {
  EXPECT_ERROR(ValueError, conformance::run(reference(), {.filter = "summ"}), "matches no op");
}

/// Like a GPU, it hands out addresses that the host cannot read. It has nothing but Kernels.
class RemoteDevice final : public ForwardingDevice {
 public:
  RemoteDevice()
      : ForwardingDevice(open_device({.backend = "cpu", .native_code = false}),
                         {.id = "cpu:0", .host_memory = false}) {}

  void* allocate(std::size_t bytes) override { return toggled(inner().allocate(bytes)); }
  void deallocate(void* memory, std::size_t bytes) noexcept override {
    inner().deallocate(toggled(memory), bytes);
  }
  void copy_from_host(void* destination, const void* source, std::size_t bytes) override {
    std::memcpy(toggled(destination), source, bytes);
  }
  void copy_to_host(void* destination, const void* source, std::size_t bytes) override {
    std::memcpy(destination, toggled(source), bytes);
  }

 private:
  static void* toggled(const void* address) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the point is to make an address unusable.
    return reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(address) ^ std::uintptr_t{1}
                                                                                   << 52);
  }

  Prepared prepared(Prepared work, std::string_view kind) override {
    if (kind != "kernel") return nullptr;
    return std::make_unique<AlteredWork>(
        std::move(work), [](const Work& kernel, const Arguments& arguments) {
          std::vector<void*> buffers;
          for (const void* buffer : arguments.buffers) buffers.push_back(toggled(buffer));
          kernel.launch({buffers, arguments.scalars, arguments.sizes});
        });
  }
};

TEST(RemoteBackend, PassesThroughTheDefaultsAndIsReportedSo) {
  static auto& device = *new RemoteDevice;
  std::map<std::string, Served> served;
  for (const conformance::OpResult& result : conformance::run(device, {.filter = "*/offset"})) {
    served[result.op] = result.served;
    for (const auto& [trial, message] : result.failures) ADD_FAILURE() << trial << ": " << message;
  }
  EXPECT_EQ(served.at("sum"), Served::natively);
  for (const char* op : {"matmul", "conv2d", "bk_sparse_dense_matmul"})
    EXPECT_EQ(served.at(op), Served::decomposed) << op;
  for (const char* op : {"bk_fft", "cumulative_sum", "sort"})
    EXPECT_EQ(served.at(op), Served::through_host) << op;
}

TEST(RemoteBackend, LoadsAndSavesFiles) {
  static auto& device = *new RemoteDevice;
  const TemporaryFolder folder;
  const Tensor x = matrix_transpose(asarray({1.0, 2.0, 3.0, 4.0}, {2, 2}, device));
  save_npy(folder / "x.npy", x);
  save_mtx(folder / "x.mtx", load_npy(folder / "x.npy", device));
  save_npz(folder / "x.npz", {{"x", std::get<Tensor>(load_mtx(folder / "x.mtx", device))}});
  EXPECT_TRUE(holds(load_npz(folder / "x.npz", device).at("x").to(reference()), {1, 3, 2, 4}));
}

}  // namespace
}  // namespace bk::test
