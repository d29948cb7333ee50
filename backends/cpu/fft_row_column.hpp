#pragma once

#include <cstdint>

#include "context.hpp"
#include "fft_plan.hpp"

namespace bk::cpu {

/// The complex transform of one matrix, as transforms of its rows and then of its columns.
///
/// FFTW's best plan for a matrix transposes all of it, which threads cannot share, and its threaded
/// plans do a quarter more work. This is as quick on one thread as on its share of several.
class RowColumnFft {
 public:
  static bool suits(const plugin::Fft& work);

  /// It measures its plans.
  RowColumnFft(const plugin::Fft& work, Context& context);

  /// The arrays are distinct, and aligned to 16 bytes.
  void execute(void* input, void* output, int threads, Context& context) const;

 private:
  template <class Element>
  void transform(Element* input, Element* output, int threads, Context& context) const;

  DType precision_;
  std::int64_t rows_;
  std::int64_t columns_;
  FftPlan of_row_;
  FftPlan of_column_;
};

}  // namespace bk::cpu
