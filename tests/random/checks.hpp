#pragma once

#include "tests/random/program.hpp"

namespace bk::test::random {

struct Verdict {
  std::string fault;  ///< Empty if none was found.
  /// Whether a check had to be left out, as where a finite difference crosses a kink.
  bool partial = false;
};

/// Runs the program eagerly and compiled, on `device` and on the reference backend, against the
/// same with its loops unrolled. It also holds its outermost transform against the definition:
/// finite differences and `jvp`, or a loop over the batch.
Verdict check(const Program& program, Device& device);

}  // namespace bk::test::random
