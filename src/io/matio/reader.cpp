// Turns the variables that libmatio reads into tensors.

#include <matio.h>

#include <algorithm>
#include <memory>
#include <mutex>
#include <optional>

#include "bk/bk.hpp"
#include "src/io/mat_module.hpp"
#include "truncation.hpp"

namespace bk {
namespace {

/// Structs that are nested deeper are skipped.
constexpr int max_struct_depth = 16;

/// libmatio tells of a fault only in its log, and may still give the part that it has read.
std::string first_complaint;

void note_complaint(int level, const char* message) {
  constexpr int faults = MATIO_LOG_LEVEL_ERROR | MATIO_LOG_LEVEL_CRITICAL | MATIO_LOG_LEVEL_WARNING;
  if ((level & faults) != 0 && first_complaint.empty()) first_complaint = message;
}

void refuse_if_damaged() {
  if (!first_complaint.empty()) throw FileError("it is damaged or cut short: " + first_complaint);
}

std::optional<DType> dtype_of_class(matio_classes type) {
  switch (type) {
    case MAT_C_DOUBLE: return float64;
    case MAT_C_SINGLE: return float32;
    case MAT_C_INT8: return int8;
    case MAT_C_UINT8: return uint8;
    case MAT_C_INT16: return int16;
    case MAT_C_UINT16: return uint16;
    case MAT_C_INT32: return int32;
    case MAT_C_UINT32: return uint32;
    case MAT_C_INT64: return int64;
    case MAT_C_UINT64: return uint64;
    default: return {};
  }
}

Tensor numbers_of(const matvar_t& variable, DType dtype, Device& device) {
  // MATLAB's order is by columns.
  Shape reversed;
  for (int axis = variable.rank - 1; axis >= 0; --axis)
    reversed.push_back(static_cast<std::int64_t>(variable.dims[axis]));
  const auto part = [&](const void* data) {
    const std::span bytes(static_cast<const std::byte*>(data),
                          data != nullptr ? variable.nbytes : 0);
    return permute_dims(from_bytes(bytes, reversed, dtype, device));
  };
  if (variable.isLogical != 0) return astype(part(variable.data), bool_);
  if (variable.isComplex == 0) return part(variable.data);
  const auto* parts = static_cast<const mat_complex_split_t*>(variable.data);
  const DType real = real_dtype(promote_types(dtype, complex64));
  return complex(astype(part(parts != nullptr ? parts->Re : nullptr), real),
                 astype(part(parts != nullptr ? parts->Im : nullptr), real));
}

bool is_single(const matvar_t& variable) {
  return std::all_of(variable.dims, variable.dims + variable.rank,
                     [](std::size_t size) { return size == 1; });
}

struct Members {
  // NOLINTNEXTLINE(misc-no-recursion): up to max_struct_depth.
  void add(const std::string& name, matvar_t& variable, int depth) const {
    if (variable.class_type == MAT_C_STRUCT &&
        (variable.rank < 1 || variable.dims == nullptr ||
         (variable.data == nullptr && Mat_VarGetNumberOfFields(&variable) > 0 &&
          is_single(variable))))
      throw FileError("it is damaged or cut short: the struct " + name + " has no contents");
    if (const std::optional<DType> dtype = dtype_of_class(variable.class_type)) {
      tensors[name] = numbers_of(variable, *dtype, device);
    } else if (variable.class_type != MAT_C_STRUCT) {
      skipped[name] = "it is not a full array of numbers";
    } else if (!is_single(variable) || depth == max_struct_depth) {
      skipped[name] =
          is_single(variable) ? "its structs are nested too deeply" : "it is an array of structs";
    } else {
      for (unsigned i = 0; i < Mat_VarGetNumberOfFields(&variable); ++i) {
        if (matvar_t* field = Mat_VarGetStructFieldByIndex(&variable, i, 0))
          add(name + "." + Mat_VarGetStructFieldnames(&variable)[i], *field, depth + 1);
      }
    }
  }

  Device& device;
  std::map<std::string, Tensor>& tensors;
  std::map<std::string, std::string>& skipped;
};

}  // namespace
}  // namespace bk

void bk_read_mat(const std::filesystem::path& path, bk::Device& device,
                 std::map<std::string, bk::Tensor>& tensors,
                 std::map<std::string, std::string>& skipped) {
  // The log is global, and HDF5 is not safe for threads.
  static std::mutex one_at_a_time;
  const std::lock_guard lock(one_at_a_time);
  bk::first_complaint.clear();
  // The message is a pointer to const only in libmatio's later versions.
  Mat_LogInitFunc("bktensor", [](int level, auto* message) { bk::note_complaint(level, message); });
  const std::unique_ptr<mat_t, int (*)(mat_t*)> file(Mat_Open(path.c_str(), MAT_ACC_RDONLY),
                                                     Mat_Close);
  if (!file) throw bk::FileError("it is not in MATLAB's format");
  const mat_ft version = Mat_GetVersion(file.get());
  if ((version == MAT_FT_MAT4 && bk::matlab::is_cut_short_in_version_4(path)) ||
      (version == MAT_FT_MAT5 && bk::matlab::is_cut_short_in_version_5(path)))
    throw bk::FileError("it is damaged or cut short: it ends within a variable");
  using Variable = std::unique_ptr<matvar_t, void (*)(matvar_t*)>;
  while (const Variable variable{Mat_VarReadNext(file.get()), Mat_VarFree}) {
    bk::refuse_if_damaged();
    if (variable->name != nullptr)
      bk::Members{device, tensors, skipped}.add(variable->name, *variable, 0);
  }
  bk::refuse_if_damaged();
}
