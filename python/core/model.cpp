// Models, files of tensors, and the conformance suite.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>

#include <algorithm>

#include "bk/conformance.hpp"
#include "calls.hpp"

namespace bk::python {
namespace {

/// Python's Model, which is pickled as its path or its bytes.
struct OpenedModel : Model {
  OpenedModel(const std::filesystem::path& file, Device& place)
      : Model(file, place), path(std::filesystem::absolute(file)) {}
  OpenedModel(Model model, nb::object given)
      : Model(std::move(model)), contents(std::move(given)) {}

  std::filesystem::path path = {};
  nb::object contents = {};
};

OpenedModel model_of_bytes(const nb::bytes& contents, DeviceArgument place) {
  Device& device = device_of(place);
  const std::string_view text(contents.c_str(), contents.size());
  // A path may be given as bytes too. Every model has control characters.
  const bool is_path =
      !text.empty() && std::ranges::all_of(text, [](unsigned char c) { return c >= ' '; });
  if (is_path) return {std::filesystem::path(text), device};
  const auto read = [&] {
    const Unlocked unlocked;
    return Model::from_bytes(std::as_bytes(std::span(text)), device);
  };
  return {read(), contents};
}

std::string listed(const std::vector<ModelValue>& values) {
  std::string text;
  for (const ModelValue& value : values)
    text += (text.empty() ? "" : ", ") + value.name + ": " + describe(value);
  return text;
}

Tensor loaded(const std::filesystem::path& path, const std::optional<std::string>& name,
              Device& device) {
  return name ? load_npz(path, device).at(*name) : load_tensor(path, device);
}

void save_archive(const std::filesystem::path& path, const std::map<std::string, Operand>& members,
                  bool compressed) {
  std::map<std::string, Tensor> tensors;
  for (const auto& [name, member] : members) tensors[name] = tensor_of(member.object);
  const Unlocked unlocked;
  save_npz(path, tensors, {compressed});
}

Tensors run_model(const OpenedModel& model, const nb::args& positional,
                  const nb::kwargs& keywords) {
  const bool by_dict = positional.size() == 1 && nb::isinstance<nb::dict>(positional[0]);
  if (by_dict && !keywords.empty())
    throw TypeError("inputs are given both in a dict and beside it");
  const nb::dict named = by_dict ? nb::cast<nb::dict>(positional[0]) : nb::dict(keywords);
  Tensors inputs;
  for (std::size_t i = 0; !by_dict && i < positional.size(); ++i)
    inputs.push_back(tensor_of(positional[i], &model.device()));
  const nb::dict left = nb::cast<nb::dict>(named.attr("copy")());
  for (std::size_t i = inputs.size(); (by_dict || !named.empty()) && i < model.inputs().size();
       ++i) {
    const char* name = model.inputs()[i].name.c_str();
    if (!named.contains(name))
      throw TypeError("the model's input \"" + model.inputs()[i].name + "\" is missing");
    inputs.push_back(tensor_of(left.attr("pop")(name), &model.device()));
  }
  if (!left.empty())
    throw TypeError(std::string("the input ") + nb::repr(left.keys()[0]).c_str() +
                    " is given twice, or is not one of the model's");
  const Unlocked unlocked;
  return model(inputs);
}

std::pair<int64_t, std::map<std::string, std::string>> conform(DeviceArgument place,
                                                               const std::string& filter,
                                                               std::uint64_t seed) {
  Device& device = device_of(place);
  const Unlocked unlocked;
  int64_t trials = 0;
  std::map<std::string, std::string> failures;
  for (const auto& op :
       conformance::run(device, {filter, seed, [](int64_t, int64_t) { check_signals(); }})) {
    trials += op.trials;
    for (const auto& [trial, message] : op.failures) failures[trial] = message;
  }
  return {trials, failures};
}

}  // namespace

void bind_model(nb::module_& module) {
  using Path = const std::filesystem::path&;
  nb::class_<ModelValue>(module, "ModelValue", "What a model says of an input or an output.")
      .def_ro("name", &ModelValue::name, "As in the file.")
      .def_ro("dtype", &ModelValue::dtype, "None if it is not declared.")
      .def_ro("shape", &ModelValue::shape,
              "With -1 for a size that may vary, or None if it is not declared.")
      .def("__repr__", [](const ModelValue& value) { return value.name + ": " + describe(value); });
  nb::class_<OpenedModel>(
      module, "Model",
      "An ONNX or CONNX model, as a function of tensors. It composes with grad, vmap and compile.")
      .def(nb::new_(&model_of_bytes), "contents"_a, optional_argument("device"),
           "Takes the bytes of an .onnx file.")
      .def(nb::new_(lifted(+[](Path path, Device& device) { return OpenedModel(path, device); })),
           "path"_a, optional_argument("device"),
           "Reads an .onnx file, or a folder with model.onnx or model.connx.")
      .def_prop_ro(
          "inputs", [](const OpenedModel& model) { return model.inputs(); },
          "In the order that a call takes them.")
      .def_prop_ro(
          "outputs", [](const OpenedModel& model) { return model.outputs(); },
          "In the order that a call gives them.")
      .def("__reduce__",
           [](const OpenedModel& model) {
             return by_call("_core", "Model",
                            model.contents.is_valid() ? model.contents : nb::cast(model.path),
                            DeviceObject{&model.device()});
           })
      .def("__repr__",
           [](const OpenedModel& model) {
             return "Model(" + listed(model.inputs()) + " -> " + listed(model.outputs()) + ")";
           })
      .def(
          "seed", [](const OpenedModel& model, std::uint64_t seed) { model.seed(seed); }, "seed"_a,
          "Makes the draws of its random ops repeatable, from the next call on.")
      .def("__call__", run_model,
           "The list of outputs, for inputs given in order, by name or in a dict.");
  module.def(
      "load_tensor", lifted(loaded), "path"_a, optional_argument("name"), nb::kw_only(),
      optional_argument("device"),
      "Reads a .npy, .npz, .pb or .data file. An .npz with several members needs the name of one.");
  const auto bind_reader = [&](const char* name, decltype(&load_npz) read, const char* doc) {
    module.def(
        name,
        [name, read](Path path, DeviceArgument place) {
          const Archive archive = lifted(read)(path, place);
          std::vector<std::string> skipped;
          for (const auto& [member, reason] : archive.skipped())
            skipped.push_back((member + " is left out: ").append(reason));
          warn_each(PyExc_UserWarning, name, skipped);
          return archive.tensors();
        },
        "path"_a, nb::kw_only(), optional_argument("device"), doc);
  };
  bind_reader("load_npz", load_npz, "The members of an .npz file that hold numbers, by name.");
  bind_reader("load_mat", load_mat,
              "The arrays of numbers in a MATLAB file, by name. The field fp of a struct data is "
              "'data.fp'.");
  module.def("save_npz", save_archive, "path"_a, "tensors"_a, nb::kw_only(), "compressed"_a = false,
             "Writes an .npz file from a dict, atomically.");
  module.def("save_tensor", lifted(save_tensor), "path"_a, "x"_a,
             "Writes a .npy, .npz, .pb or .data file, atomically.");
  module.def("conform", conform, optional_argument("device"), nb::kw_only(), "filter"_a = "*",
             "seed"_a = 1,
             "Checks a backend against the reference one. It gives the number of trials, and why "
             "each that failed did.");
}

}  // namespace bk::python
