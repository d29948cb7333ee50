// Models, files of tensors, and the conformance suite.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>

#include "bk/conformance.hpp"
#include "calls.hpp"

namespace bk::python {
namespace {

Tensors run_model(const Model& model, const nb::args& positional, const nb::kwargs& named) {
  Tensors inputs;
  for (const nb::handle given : positional) inputs.push_back(tensor_of(given, &model.device()));
  for (std::size_t i = inputs.size(); !named.empty() && i < model.inputs().size(); ++i) {
    const char* name = model.inputs()[i].name.c_str();
    if (!named.contains(name))
      throw TypeError("the model's input \"" + model.inputs()[i].name + "\" is missing");
    inputs.push_back(tensor_of(named[name], &model.device()));
  }
  if (inputs.size() != positional.size() + named.size())
    throw TypeError("an input is given twice, or is not one of the model's");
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
      .def_ro("name", &ModelValue::name)
      .def_ro("dtype", &ModelValue::dtype, "None if it is not declared.")
      .def_ro("shape", &ModelValue::shape,
              "With -1 for a size that may vary, or None if it is not declared.")
      .def("__repr__", [](const ModelValue& value) { return value.name + ": " + describe(value); });
  nb::class_<Model>(
      module, "Model",
      "An ONNX or CONNX model, as a function of tensors. It composes with grad, vmap and compile.")
      .def(nb::new_(lifted(+[](Path path, Device& device) { return Model(path, device); })),
           "path"_a, optional_argument("device"),
           "Reads an .onnx file, or a folder with model.onnx or model.connx.")
      .def_prop_ro(
          "inputs", [](const Model& model) { return model.inputs(); },
          "In the order that a call takes them.")
      .def_prop_ro(
          "outputs", [](const Model& model) { return model.outputs(); },
          "In the order that a call gives them.")
      .def("__call__", run_model, "The list of outputs, for inputs given in order or by name.");
  module.def("load_tensor", lifted(load_tensor), "path"_a, nb::kw_only(),
             optional_argument("device"), "Reads a .npy, .pb or .data file.");
  module.def("save_tensor", lifted(save_tensor), "path"_a, "x"_a,
             "Writes a .npy, .pb or .data file, atomically.");
  module.def("conform", conform, optional_argument("device"), nb::kw_only(), "filter"_a = "*",
             "seed"_a = 1,
             "Checks a backend against the reference one. It gives the number of trials, and why "
             "each that failed did.");
}

}  // namespace bk::python
