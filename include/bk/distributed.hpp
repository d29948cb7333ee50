#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "bk/error.hpp"
#include "bk/tensor.hpp"

/// One program on several processes, its ranks, under Open MPI's `mpirun` or Slurm's `srun`.
/// Without a launcher there is one rank. docs/distributed.md has the rules.
namespace bk::distributed {

/// Another rank has failed or ended, and so the ranks can exchange no more.
struct BK_API RankError : Error {
  using Error::Error;
};

/// This process's number, from 0.
BK_API int rank();
/// The number of ranks.
BK_API int size();

/// This rank's consecutive part of `length` positions. Parts differ by at most one, and may be
/// empty.
BK_API Slice share(std::int64_t length);
/// A view of this rank's share of an axis.
BK_API Tensor shard(const Tensor& x, int axis = 0);

// Every rank makes the calls below, in the same order. Calls or operands that do not match are a
// ValueError on all of them. They read values, so they go between compiled calls.

/// How `all_reduce` combines the ranks' elements.
enum class Reduction : std::uint8_t { sum, min, max };

/// Elementwise over the ranks, in the dtype of `x`. Every rank gets the same bits.
BK_API Tensor all_reduce(const Tensor& x, Reduction reduction = Reduction::sum);
/// The `x` of rank `root`. That of another rank only names the device, and may be absent.
BK_API Tensor broadcast(const Tensor& x, int root = 0);
/// The ranks' tensors joined in order along `axis`, on which their sizes may differ.
BK_API Tensor all_gather(const Tensor& x, int axis = 0);
/// Returns once every rank has called it.
BK_API void barrier();

/// For a rank that cannot go on. The others get a RankError with `reason` from their next call. It
/// waits for that, and gives the message of that error.
BK_API std::string abandon(std::string_view reason);

}  // namespace bk::distributed
