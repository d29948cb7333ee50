#include "bk/model.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "src/core/printable.hpp"
#include "src/io/files.hpp"
#include "src/model/runner.hpp"

namespace bk {
namespace {

namespace fs = std::filesystem;
namespace onnx = detail::onnx;
using detail::fail;

onnx::ModelFile read_model(const fs::path& path) {
  std::error_code error;
  if (path.filename() == "model.connx") return onnx::read_connx(path.parent_path());
  if (!fs::is_directory(path, error)) return onnx::read_onnx(path);
  if (fs::exists(path / "model.onnx", error)) return onnx::read_onnx(path / "model.onnx");
  if (fs::exists(path / "model.connx", error)) return onnx::read_connx(path);
  fail<FileError>("{}: the folder has neither model.onnx nor model.connx", path.string());
}

std::string refusal(const onnx::ModelFile& file) {
  return fmt::format("the model needs what bktensor lacks: {}", fmt::join(file.lacking, ", "));
}

bool fits(const Shape& given, const Shape& declared) {
  bool same = given.size() == declared.size();
  for (int axis = 0; same && axis < given.size(); ++axis)
    same = declared[axis] < 0 || declared[axis] == given[axis];
  return same;
}

}  // namespace

std::string describe(const ModelValue& value) {
  const std::string_view dtype = value.dtype ? name(*value.dtype) : "?";
  if (!value.shape) return value.dtype ? fmt::format("{}[...]", dtype) : "?";
  std::string sizes;
  for (const std::int64_t size : *value.shape)
    sizes += (sizes.empty() ? "" : ", ") + (size < 0 ? "?" : std::to_string(size));
  return fmt::format("{}[{}]", dtype, sizes);
}

struct Model::State {
  State(onnx::ModelFile file, Device& chosen)
      : inputs(std::move(file.inputs)),
        outputs(std::move(file.outputs)),
        device(chosen),
        runner(std::move(file.graph), chosen),
        used(runner.used_inputs()) {
    std::mt19937_64 seeds(std::random_device{}());
    runner.seed(seeds);
  }

  std::vector<ModelValue> inputs;
  std::vector<ModelValue> outputs;
  Device& device;
  onnx::Runner runner;
  std::vector<bool> used;
};

Model::Model(const fs::path& path, Device& device) {
  onnx::ModelFile file = read_model(path);
  if (!file.lacking.empty()) fail<UnsupportedError>("{}: {}", path.string(), refusal(file));
  state_ = detail::naming_file(
      path.string(), [&] { return std::make_shared<const State>(std::move(file), device); });
}

Model Model::from_bytes(std::span<const std::byte> bytes, Device& device) {
  return detail::naming_file("the model's bytes", [&] {
    if (bytes.size() > onnx::max_file_bytes) fail<FileError>("they are over the format's 2 GiB");
    onnx::ModelFile file =
        onnx::parse_onnx({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, {});
    if (!file.lacking.empty()) throw UnsupportedError(refusal(file));
    Model model;
    model.state_ = std::make_shared<const State>(std::move(file), device);
    return model;
  });
}

void Model::seed(std::uint64_t seed) const {
  std::mt19937_64 seeds(seed);
  state_->runner.seed(seeds);
}

const std::vector<ModelValue>& Model::inputs() const { return state_->inputs; }
const std::vector<ModelValue>& Model::outputs() const { return state_->outputs; }
Device& Model::device() const { return state_->device; }

std::vector<Tensor> Model::operator()(const std::vector<Tensor>& inputs) const {
  if (inputs.size() != state_->inputs.size())
    fail<ValueError>("the model takes {} input{}, and is given {}", state_->inputs.size(),
                     state_->inputs.size() == 1 ? "" : "s", inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const ModelValue& declared = state_->inputs[i];
    const auto problem = [&] {
      return fmt::format("the model's input {}, \"{}\", must be {}, and not {}", i,
                         detail::printable(declared.name), describe(declared), describe(inputs[i]));
    };
    if (inputs[i].dtype() != declared.dtype.value_or(inputs[i].dtype())) throw TypeError(problem());
    if (declared.shape && state_->used[i] && !fits(inputs[i].shape(), *declared.shape))
      throw ValueError(problem());
  }
  return onnx::as_tensors(state_->runner(onnx::as_values(inputs)), "an output of a model");
}

}  // namespace bk
