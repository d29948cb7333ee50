// Writes Matrix Market files.

#include <ostream>

#include "bk/io.hpp"
#include "bk/ops/shape.hpp"
#include "ops/sparse_data.hpp"
#include "src/core/fail.hpp"

namespace bk {
namespace {

/// A line for each value, after its place if there are places.
template <class T>
void write_entries(std::ostream& stream, const Tensor& values,
                   const std::vector<std::int64_t>& places) {
  std::size_t at = 0;
  for (const T& value : values.to_vector<T>()) {
    if (!places.empty()) stream << fmt::format("{} {} ", places[at] + 1, places[at + 1] + 1);
    if constexpr (std::is_class_v<T>) {
      stream << fmt::format("{} {}\n", value.real(), value.imag());
    } else {
      stream << fmt::format("{}\n", value);
    }
    at += 2;
  }
}

}  // namespace

void save_mtx(const std::filesystem::path& path, const AnyMatrix& matrix) {
  const auto* sparse = std::get_if<SparseMatrix>(&matrix);
  const Shape shape = std::visit([](const auto& held) { return held.shape(); }, matrix);
  if (shape.size() != 2)
    detail::fail<ValueError>("save_mtx: Matrix Market holds matrices, not {}",
                             describe(std::get<Tensor>(matrix)));
  const Tensor values =
      sparse != nullptr ? sparse->values() : matrix_transpose(std::get<Tensor>(matrix));
  const DType dtype = values.dtype();
  const auto [field, write] =
      is_complex(dtype)    ? std::pair("complex", &write_entries<std::complex<double>>)
      : is_floating(dtype) ? std::pair("real", &write_entries<double>)
      : dtype == uint64    ? std::pair("unsigned-integer", &write_entries<std::uint64_t>)
                           : std::pair("integer", &write_entries<std::int64_t>);
  const std::string header = fmt::format(
      "%%MatrixMarket matrix {} {} general\n{} {}{}\n", sparse != nullptr ? "coordinate" : "array",
      field, shape[0], shape[1], sparse != nullptr ? fmt::format(" {}", values.size()) : "");
  write_atomically(path, [&, entries = write](std::ostream& stream) {
    entries(stream << header, values,
            sparse != nullptr ? detail::pattern_of(*sparse).places() : std::vector<std::int64_t>());
  });
}

}  // namespace bk
