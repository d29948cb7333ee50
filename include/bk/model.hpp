#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bk/error.hpp"
#include "bk/tensor.hpp"

namespace bk {

/// The `name`, `dtype` and `shape` of an input or an output. CONNX folders give only names.
struct ModelValue {
  std::string name = {};
  std::optional<DType> dtype = {};
  std::optional<Shape> shape = {};  ///< -1 stands for a size that may vary.
};

/// "float32[?, 3]", with "?" for all that is left open.
BK_API std::string describe(const ModelValue& value);

/// A trained model, as a function of tensors. It is compiled for each combination of input shapes,
/// and composes with `grad`, `vmap` and `compile`. Copies share their weights and compiled code,
/// and any number of threads may call it. docs/models.md lists the ops and the limits.
class BK_API Model {
 public:
  /// `path` is an .onnx file, or a folder with model.onnx or model.connx. A model that needs what
  /// the library lacks is an UnsupportedError, which lists all of that.
  explicit Model(const std::filesystem::path& path, Device& device = default_device());

  /// From the contents of an .onnx file, which need not outlive the call. A model that has its
  /// weights in other files must be read from its path.
  static Model from_bytes(std::span<const std::byte> bytes, Device& device = default_device());

  /// Weights that the file lists among its inputs are not counted.
  const std::vector<ModelValue>& inputs() const;
  /// In the order of a call's results.
  const std::vector<ModelValue>& outputs() const;
  /// Where its weights are, and where it runs.
  Device& device() const;

  /// The inputs are in the order of `inputs()`, and are moved to the model's device.
  std::vector<Tensor> operator()(const std::vector<Tensor>& inputs) const;

  /// Random ops draw afresh at each call, from a seed that the system gives at load. This makes the
  /// calls that follow repeatable, in copies too. An op that has a seed of its own goes back to
  /// that.
  void seed(std::uint64_t seed) const;

 private:
  struct State;
  Model() = default;

  std::shared_ptr<const State> state_;
};

/// One tensor, in the format that the extension names: .npy, an .npz that has just one, ONNX's .pb
/// or CONNX's .data.
BK_API Tensor load_tensor(const std::filesystem::path& path, Device& device = default_device());
/// Writes one tensor in the format that the extension names, as for `load_tensor`.
BK_API void save_tensor(const std::filesystem::path& path, const Tensor& x);

}  // namespace bk
