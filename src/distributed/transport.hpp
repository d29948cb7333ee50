#pragma once

#include <cstddef>
#include <span>

#include "bk/export.hpp"

namespace bk::detail {

/// What the module libbk_mpi.so does: it moves bytes. `counts` has an entry for each rank, and the
/// pieces that it counts follow one another.
class Transport {
 public:
  using Counts = std::span<const int>;

  virtual ~Transport() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  /// As `all_gather` of equal pieces, but a long wait leaves the processor to others.
  virtual void meet(const void* own, int count, void* all) = 0;
  virtual void all_gather(const void* own, void* all, Counts counts) = 0;
  /// Sends each other rank its piece, and receives this rank's piece from each of them.
  virtual void all_to_all(const void* pieces, Counts counts, void* received) = 0;
  /// False once the program has ended MPI itself.
  virtual bool is_open() const = 0;
  virtual void close() = 0;
};

}  // namespace bk::detail

extern "C" BK_API bk::detail::Transport* bk_mpi_transport();
