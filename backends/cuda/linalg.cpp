// The factorisations: cuSOLVER on column-major copies, or the kernels of device/linalg.cuh.

#include <algorithm>

#include "generator/expressions.hpp"
#include "solver.hpp"
#include "work.hpp"

namespace bk::cuda {
namespace {

using std::int64_t;

/// Whether a thread for each matrix should be quicker than a call of the library for each. It
/// takes a call to last as long as 3,000 of a thread's multiplications, which is an estimate.
bool suits_one_thread(int64_t count, int64_t side) {
  constexpr int64_t max_side = 64;
  return side <= max_side && side * side * side / 3 <= 3000 * count;
}

MatrixStrides by_rows(int64_t rows, int64_t columns) { return {rows * columns, columns, 1}; }
MatrixStrides by_columns(const ColumnMajor& a) { return {a.pitch, 1, a.rows}; }

/// One launch of some work, with the scratch memory that it takes.
class Factorization {
 public:
  Factorization(Context& context, Solver& solver, DType dtype, int64_t count,
                std::span<void* const> buffers)
      : context_(context), solver_(solver), dtype_(dtype), count_(count), buffers_(buffers) {}

  void run(const plugin::Cholesky& work) {
    const int64_t n = work.n;
    void *l = buffers_[1], *failed = buffers_[2];
    if (suits_one_thread(count_, n))
      return launch("small_cholesky", count_, buffers_[0], l, failed, count_, n);
    // The lower triangle by rows is the upper one by columns.
    int* info = new_flags();
    copy(buffers_[0], l, {count_, n, n, by_rows(n, n), by_rows(n, n), MatrixPart::hermitian});
    solver_.potrf({l, dtype_, count_, n, n}, info);
    launch("check_pivots", count_, l, info, failed, count_, n);
    copy(l, l, {count_, n, n, by_rows(n, n), by_rows(n, n), MatrixPart::lower}, info);
  }

  void run(const plugin::Lu& work) {
    const int64_t m = work.m, n = work.n, k = std::min(m, n);
    auto* pivots = static_cast<int64_t*>(new_array(k, int64));
    if (suits_one_thread(count_, std::max(m, n))) {
      copy(buffers_[0], buffers_[1], {count_, m, n, by_rows(m, n), by_rows(m, n)});
      launch("small_lu", count_, buffers_[1], pivots, count_, m, n);
    } else {
      const ColumnMajor a = operand_by_columns(m, n, n);
      solver_.getrf(a, pivots, new_flags());
      store(a, buffers_[1]);
    }
    context_.launch("linalg.cuh", "order_rows<i64>", context_.grid_for(count_), pivots, buffers_[2],
                    buffers_[3], count_, m, k);
  }

  void run(const plugin::TriangularSolve& work) {
    const int64_t n = work.n, columns = work.columns;
    if (suits_one_thread(count_, n)) {
      return launch("small_substitution", count_ * columns, buffers_[0], buffers_[1], buffers_[2],
                    count_, n, columns, int64_t{work.lower}, int64_t{work.adjoint},
                    int64_t{work.unit_diagonal});
    }
    copy(buffers_[1], buffers_[2], {count_, n, columns, by_rows(n, columns), by_rows(n, columns)});
    solver_.trsm(work, buffers_[0], buffers_[2]);
  }

  void run(const plugin::Qr& work) {
    const int64_t n = work.n, k = work.k, reflections = std::min(work.m, n);
    ColumnMajor a = operand_by_columns(work.m, n, std::max(n, k));
    void* tau = new_array(reflections, dtype_);
    int* info = new_flags();
    solver_.geqrf(a, tau, info);
    copy(a.memory, buffers_[2], {count_, k, n, by_columns(a), by_rows(k, n), MatrixPart::upper});
    a.columns = k;
    solver_.orgqr(a, reflections, tau, info);
    store(a, buffers_[1]);
  }

  void run(const plugin::Eigh& work) {
    find_non_finite(work.n * work.n);
    const ColumnMajor a = operand_by_columns(work.n, work.n, work.n);
    solver_.syevd(a, work.vectors, buffers_[1], unconverged_);
    finish_values(work.n);
    if (work.vectors) store(a, buffers_[2]);
  }

  void run(const plugin::Svd& work) {
    const int64_t m = work.m, n = work.n, right = work.k == 0 ? 0 : n;
    find_non_finite(m * n);
    const ColumnMajor u{new_array(m * work.k, dtype_), dtype_, count_, m, work.k},
        vh{new_array(n * right, dtype_), dtype_, count_, n, right};
    solver_.gesvd(operand_by_columns(m, n, n), buffers_[1], u, vh, unconverged_);
    finish_values(n);
    if (work.k == 0) return;
    store(u, buffers_[2]);
    store(vh, buffers_[3]);
  }

 private:
  static std::string instance(std::string_view kernel, DType dtype) {
    return is_complex(dtype) ? fmt::format("{}<Complex<{}>>", kernel, type_name(dtype))
                             : fmt::format("{}<{}>", kernel, type_name(dtype));
  }

  template <class... Args>
  void launch(std::string_view kernel, int64_t threads, Args... arguments) const {
    context_.launch("linalg.cuh", instance(kernel, dtype_), context_.grid_for(threads),
                    arguments...);
  }

  void copy(void* from, void* to, const MatrixCopy& how, int* flags = nullptr,
            int* more_flags = nullptr) const {
    launch("copy_matrices", count_ * how.rows * how.columns, from, to, how, flags, more_flags);
  }

  /// With `size` elements for each matrix.
  void* new_array(int64_t size, DType dtype) {
    return scratch_.emplace_back(context_, bytes_of(count_ * size, dtype)).get();
  }
  int* new_flags() {
    return static_cast<int*>(
        scratch_.emplace_back(zeroed(context_, bytes_of(count_, int32))).get());
  }

  /// Iterations might never end on a matrix that is not finite, so it gets zeros in its place.
  void find_non_finite(int64_t size) {
    non_finite_ = new_flags();
    unconverged_ = new_flags();
    launch("flag_non_finite", count_ * size, buffers_[0], non_finite_, count_, size);
  }

  /// A copy of the first buffer, with room for `room` columns.
  ColumnMajor operand_by_columns(int64_t m, int64_t n, int64_t room) {
    const ColumnMajor a{new_array(m * room, dtype_), dtype_, count_, m, n, m * room};
    copy(buffers_[0], a.memory, {count_, m, n, by_rows(m, n), by_columns(a), MatrixPart::whole, 1},
         non_finite_);
    return a;
  }

  void store(const ColumnMajor& a, void* result) const {
    copy(a.memory, result, {count_, a.rows, a.columns, by_columns(a), by_rows(a.rows, a.columns)},
         non_finite_, unconverged_);
  }

  /// Puts NaN in place of the real values of the matrices that have failed.
  void finish_values(int64_t n) const {
    context_.launch("linalg.cuh", instance("copy_matrices", real_dtype(dtype_)),
                    context_.grid_for(count_ * n), buffers_[1], buffers_[1],
                    MatrixCopy{count_, 1, n, by_rows(1, n), by_rows(1, n)}, non_finite_,
                    unconverged_);
  }

  Context& context_;
  Solver& solver_;
  DType dtype_;
  int64_t count_;
  std::span<void* const> buffers_;
  std::vector<Scratch> scratch_;
  int* non_finite_ = nullptr;
  int* unconverged_ = nullptr;
};

}  // namespace

Preparer<LinearAlgebra> linear_algebra(Context& context) {
  return [&context, solver = std::make_shared<Solver>(context)](const LinearAlgebra& work) {
    return make_work(context, [&context, solver, work](const plugin::Arguments& arguments) {
      const auto run = [&](const auto& kind) {
        Factorization(context, *solver, kind.dtype, kind.count, arguments.buffers).run(kind);
      };
      std::visit(run, work);
    });
  };
}

}  // namespace bk::cuda
