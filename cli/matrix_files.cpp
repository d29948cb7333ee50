// `bk matrix A B`: one operation on the matrices in two files.

#include <fmt/core.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "bk/bk.hpp"
#include "commands.hpp"
#include "outputs.hpp"
#include "report.hpp"
#include "values.hpp"

namespace bk::cli {
namespace {

/// `name` is a file, or "FILE.npz:MEMBER".
AnyMatrix load(const std::string& name, const Backend& backend) {
  const std::string format = extension_of(name);
  if (format == ".npy") return load_npy(name, backend);
  const std::string unpacked =
      format == ".gz" ? extension_of(std::filesystem::path(name).stem()) : format;
  if (unpacked == ".mtx" || unpacked == ".mm") return load_mtx(name, backend);
  if (const std::size_t colon = name.rfind(':');
      colon != std::string::npos && extension_of(name.substr(0, colon)) == ".npz") {
    return load_npz(name.substr(0, colon), backend).at(name.substr(colon + 1));
  }
  if (format != ".npz")
    throw UsageError(name + " must end in .npy, .npz, .npz:MEMBER or .mtx, or in .mtx.gz");
  const Archive archive = load_npz(name, backend);
  if (archive.tensors().size() == 1) return archive.tensors().begin()->second;
  if (archive.tensors().empty() && !archive.skipped().empty())
    return archive.at(archive.skipped().begin()->first);
  if (archive.skipped().contains("format") && archive.tensors().contains("shape")) {
    throw FileError(name + " holds a SciPy sparse matrix. Save it with scipy.io.mmwrite, as .mtx");
  }
  std::string members;
  for (const auto& [member, tensor] : archive.tensors())
    members += (members.empty() ? ": " : ", ") + member;
  throw UsageError(fmt::format("{0} has {1} arrays{2}. Name one, as {0}:MEMBER", name,
                               archive.tensors().size(), members));
}

AnyMatrix cast(const AnyMatrix& matrix, const Backend& backend) {
  if (const auto* sparse = std::get_if<SparseMatrix>(&matrix))
    return sparse->with_values(backend.bk_cast(sparse->values()));
  return backend.bk_cast(std::get<Tensor>(matrix));
}

Tensor as_dense(const AnyMatrix& matrix) {
  const auto* sparse = std::get_if<SparseMatrix>(&matrix);
  return sparse != nullptr ? sparse->to_dense() : std::get<Tensor>(matrix);
}

AnyMatrix operate(const std::string& op, const AnyMatrix& a, const AnyMatrix& b) {
  if (op == "matmul")
    return std::visit(
        [](const auto& left, const auto& right) { return AnyMatrix(matmul(left, right)); }, a, b);
  if (std::holds_alternative<Tensor>(a) || std::holds_alternative<Tensor>(b))
    return as_dense(a) + as_dense(b);
  return add(std::get<SparseMatrix>(a), std::get<SparseMatrix>(b));
}

void save(const std::filesystem::path& path, const AnyMatrix& matrix) {
  const std::string format = extension_of(path);
  if (format == ".npy") return save_npy(path, as_dense(matrix));
  if (format == ".npz") return save_npz(path, {{"result", as_dense(matrix)}}, {.compressed = true});
  const auto* dense = std::get_if<Tensor>(&matrix);
  // The format has matrices only, so a vector goes as one column.
  save_mtx(path,
           dense != nullptr && dense->ndim() < 2 ? reshape(*dense, {dense->size(), 1}) : matrix);
}

std::string described(const AnyMatrix& matrix) {
  return std::visit([](const auto& held) { return describe(held); }, matrix);
}

}  // namespace

void run_matrix_files(const CommonOptions& common, const MatrixFileOptions& options) {
  if (options.files.size() != 2 || options.op.empty())
    throw UsageError(
        "matrix: give two files and --op, as in: bk matrix A.mtx B.npy --op matmul --out C.npy");
  if (const std::string format = extension_of(options.out);
      !options.out.empty() && format != ".npy" && format != ".npz" && format != ".mtx") {
    throw UsageError("--out: " + options.out.string() + " must end in .npy, .npz or .mtx");
  }
  check_output("--out", options.out);
  const Backend backend(common.settings);
  const auto operand = [&](const std::string& name) {
    const AnyMatrix matrix = load(name, backend);
    return common.settings.precision ? cast(matrix, backend) : matrix;
  };
  const AnyMatrix a = operand(options.files[0]);
  const AnyMatrix b = operand(options.files[1]);
  AnyMatrix result;
  const double seconds = seconds_of([&] {
    result = operate(options.op, a, b);
    synchronize(backend);
  });
  if (!options.out.empty()) save_outputs([&] { save(options.out, result); });

  if (common.json) {
    const Shape shape = std::visit([](const auto& held) { return held.shape(); }, result);
    return print_json(
        {{"op", options.op},
         {"backend", info(backend).id},
         {"dtype", name(std::visit([](const auto& held) { return held.dtype(); }, result))},
         {"shape", std::vector(shape.begin(), shape.end())},
         {"sparse", std::holds_alternative<SparseMatrix>(result)},
         {"seconds", seconds},
         {"out", options.out.empty() ? Json() : Json(options.out.string())}});
  }
  std::cout << fmt::format("{} {} {} = {}, in {} on {}\n", described(a),
                           options.op == "add" ? '+' : '@', described(b), described(result),
                           format_seconds(seconds), info(backend).id);
  if (!options.out.empty()) {
    std::cout << "wrote " << options.out.string() << '\n';
  } else if (const auto* sparse = std::get_if<SparseMatrix>(&result)) {
    std::cout << "rows and columns:\n"
              << sparse->indices() << "\nvalues:\n"
              << sparse->values() << '\n';
  } else {
    std::cout << std::get<Tensor>(result) << '\n';
  }
}

}  // namespace bk::cli
