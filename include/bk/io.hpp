#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <iosfwd>
#include <map>
#include <memory>
#include <string>
#include <variant>

#include "bk/ops/sparse.hpp"
#include "bk/tensor.hpp"

/// Files. A failure is a FileError that names the file and the cause. Every write is atomic.
namespace bk {

/// Reads NumPy's .npy format: versions 1 to 3, either byte order, C or Fortran order.
BK_API Tensor load_npy(const std::filesystem::path& path, Device& device = default_device());

/// A .npy file that is read one position of its first axis at a time, so that it need not fit in
/// memory. One thread may use it at a time.
class BK_API NpyReader {
 public:
  /// Opens the file and reads its header. Layers are put on `device`.
  explicit NpyReader(const std::filesystem::path& path, Device& device = default_device());

  /// That of the whole array, with its first axis.
  const Shape& shape() const;
  /// That of the file's elements.
  DType dtype() const;
  /// What `load_npy(path)[position]` gives, in row-major order. In a file in Fortran order the
  /// layers are interleaved, so it reads and holds up to 32 MiB of them at once.
  Tensor layer(std::int64_t position);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// The format has no bfloat16: convert that to float32 first.
BK_API void save_npy(const std::filesystem::path& path, const Tensor& x);

/// Saves the stack of `layer(0)` to `layer(count - 1)`, and holds only one of them at a time.
BK_API void save_npy(const std::filesystem::path& path, std::int64_t count,
                     const std::function<Tensor(std::int64_t)>& layer);

/// The contents of an .npz file, by name without ".npy", or of a .mat file.
class BK_API Archive {
 public:
  /// The members that hold numbers.
  const std::map<std::string, Tensor>& tensors() const { return tensors_; }
  /// The others, such as text and pickles, each with the reason why it was not loaded.
  const std::map<std::string, std::string>& skipped() const { return skipped_; }
  /// A member that is missing or was skipped is a FileError that says so.
  const Tensor& at(const std::string& name) const;

 private:
  friend Archive load_npz(const std::filesystem::path& path, Device& device);
  friend Archive load_mat(const std::filesystem::path& path, Device& device);

  std::string path_;
  std::map<std::string, Tensor> tensors_;
  std::map<std::string, std::string> skipped_;
};

/// Reads all members of NumPy's .npz format, compressed or not. It never runs a pickle.
BK_API Archive load_npz(const std::filesystem::path& path, Device& device = default_device());

/// Reads MATLAB's format, of any version, through libmatio. Arrays keep MATLAB's shapes, so a
/// vector is [1, n] or [n, 1]. The field `fp` of a struct `data` is the member "data.fp". Text,
/// cells, sparse matrices and arrays of structs are skipped.
BK_API Archive load_mat(const std::filesystem::path& path, Device& device = default_device());

/// For `save_npz`.
struct NpzOptions {
  bool compressed = false;  ///< Deflates each member, like NumPy's `savez_compressed`.
};

/// Writes each tensor as the member NAME.npy. As for `save_npy`, bfloat16 is refused.
BK_API void save_npz(const std::filesystem::path& path,
                     const std::map<std::string, Tensor>& tensors, const NpzOptions& options = {});

/// A matrix that is dense or sparse.
using AnyMatrix = std::variant<Tensor, SparseMatrix>;

/// Reads Matrix Market: a Tensor from the array format, and a SparseMatrix from the coordinate
/// format. The dtype is int64, uint64, float64 or complex128, and a symmetric matrix gets both
/// triangles. The file may be compressed with gzip, if it unpacks to at most 1 GiB.
BK_API AnyMatrix load_mtx(const std::filesystem::path& path, Device& device = default_device());

/// The digits are enough to give back every value exactly.
BK_API void save_mtx(const std::filesystem::path& path, const AnyMatrix& matrix);

/// Has `write` fill a new file, which replaces `path` only once it is whole. If anything throws,
/// `path` is as it was.
BK_API void write_atomically(const std::filesystem::path& path,
                             const std::function<void(std::ostream&)>& write);

/// Calls `save`, and holds back the files that it writes on this thread with `write_atomically` and
/// the `save_*` functions. They replace the old ones once it has returned: all of them, or on a
/// failure none. A call within another joins it.
BK_API void write_together(const std::function<void()>& save);

/// Throws what `write_atomically` would for a path that cannot be written, and changes nothing.
BK_API void check_writable(const std::filesystem::path& path);

}  // namespace bk
