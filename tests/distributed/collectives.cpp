// Every rank runs these, alone and under mpirun.

#include "bk/workloads/glmm.hpp"
#include "tests/support.hpp"

namespace bk::test {
namespace {

using namespace distributed;

class Ranks : public testing::Test {
 protected:
  Device& device = default_device();
  const double n = size();
};

TEST_F(Ranks, CountAsTheLauncherDoes) {
  const char* launched = std::getenv("OMPI_COMM_WORLD_SIZE");
  EXPECT_EQ(std::to_string(size()), launched != nullptr ? launched : "1");
}

TEST_F(Ranks, ShardsJoinIntoTheWhole) {
  for (const int length : {0, 1, 2, 7}) {
    const Tensor whole = reshape(arange(2 * length), {2, length});
    const Tensor own = shard(whole, -1), all = all_gather(own, 1);
    EXPECT_EQ(own.shape(1), length / size() + (rank() < length % size() ? 1 : 0));
    EXPECT_TRUE(compare(all, whole, {0, 0}).equal) << length;
    EXPECT_EQ(&all.device(), &device);
  }
}

TEST_F(Ranks, ReduceEveryDtypeInItself) {
  for (const DType dtype : all_dtypes) {
    for (const int length : {0, 1, 5}) {
      const Tensor steps = flip(arange(length)),
                   x = flip(astype(arange(length) * (rank() + 1), dtype));
      EXPECT_TRUE(compare(all_reduce(x), astype(steps * (n * (n + 1) / 2), dtype), {0, 0}).equal)
          << dtype;
      if (is_complex(dtype)) continue;
      EXPECT_TRUE(compare(all_reduce(x, Reduction::min), astype(steps, dtype), {0, 0}).equal);
      EXPECT_TRUE(compare(all_reduce(x, Reduction::max), astype(steps * n, dtype), {0, 0}).equal);
    }
  }
  EXPECT_TRUE(holds(all_reduce(rank() == size() - 1 ? nan : 1.0, Reduction::max), {nan}));
}

TEST_F(Ranks, BroadcastFromAnyRoot) {
  for (int root = 0; root < size(); ++root)
    EXPECT_TRUE(holds(broadcast(rank() == root ? flip(arange(3) + root) : Tensor(), root),
                      {root + 2.0, root + 1.0, root + 0.0}));
  EXPECT_ERROR(ValueError, broadcast(ones({1}), size()), "there is no rank");
}

TEST_F(Ranks, MistakesAreErrorsOnAllAndSpoilNothing) {
  EXPECT_ERROR(TraceError, compile(OF_X(all_reduce(x)))(ones({1})), "all_reduce");
  if (size() > 1) {
    EXPECT_ERROR(ValueError, all_reduce(ones({rank()}, int8)),
                 "rank 0 has int8[0], and rank 1 has int8[1]");
    EXPECT_ERROR(ValueError, all_gather(ones({1, rank()})), "all_gather: rank 0 has");
    EXPECT_ERROR(ValueError, rank() == 0 ? all_reduce(1) : broadcast(1, 0),
                 "rank 0 calls all_reduce, and rank 1 calls broadcast");
    const auto on_rank_1 = [](const char* own, const char* others) {
      return rank() == 1 ? own : others;
    };
    EXPECT_ERROR(ValueError, all_gather(rank() == 1 ? ones({2}) : ones({1, 1}), 1),
                 on_rank_1("axis 1", "all_gather: the call of rank 1 is not valid"));
    EXPECT_ERROR(ValueError, broadcast(ones({1}), rank() == 1 ? -1 : 0),
                 on_rank_1("there is no rank -1", "broadcast: the call of rank 1 is not valid"));
  }
  EXPECT_TRUE(holds(all_reduce(1), {n}));
}

TEST_F(Ranks, AShardedGradientIsTheSumOfTheLocalOnes) {
  const Backend backend(device, float64);
  const workloads::GlmmData whole = workloads::glmm_generated_data(backend, 3);
  const Tensor theta = workloads::glmm_test_point(backend, whole);
  for (const int rows : {1, 35}) {
    const auto cut = [&](const Tensor& x) { return slice(x, {{.stop = rows}}); };
    const workloads::GlmmData all{cut(whole.response), cut(whole.predictors), cut(whole.group), 3};
    const workloads::GlmmData own{shard(all.response), shard(all.predictors), shard(all.group), 3,
                                  true};
    const auto [value, gradient] =
        compile(value_and_grad(OF_X(workloads::glmm_log_density(backend, own, x))))(theta);
    const Tensor expected = workloads::glmm_gradient(backend, all, theta);
    EXPECT_TRUE(
        compare(all_reduce(value), workloads::glmm_log_density(backend, all, theta), {1e-13, 0})
            .equal);
    EXPECT_TRUE(compare(all_reduce(gradient), expected, {1e-13, 1e-13}).equal);
    EXPECT_TRUE(
        compare(all_reduce(workloads::glmm_gradient(backend, own, theta)), expected, {1e-13, 1e-13})
            .equal);
  }
  const workloads::GlmmPosterior one(backend, whole),
      shared(backend, workloads::glmm_generated_shard(backend, 3));
  EXPECT_TRUE(
      compare(all_reduce(shared.log_density(theta)), one.log_density(theta), {1e-13, 0}).equal);
  EXPECT_TRUE(compare(shared.parameters(theta), one.parameters(theta), {1e-13, 0}).equal);
}

/// It ends the ranks' exchanges, and so comes last.
TEST_F(Ranks, OneThatEndsEarlyIsAnErrorOnTheOthers) {
  if (rank() != size() - 1) {
    EXPECT_ERROR(RankError, barrier(), "has ended while others wait for it");
  }
}

}  // namespace
}  // namespace bk::test
