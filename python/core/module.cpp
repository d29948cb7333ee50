// The module bktensor._core: its exceptions, dtypes and devices, and the order of the rest.

#include "calls.hpp"

namespace bk::python {
namespace {

std::array<nb::handle, all_dtypes.size()> dtype_objects;

/// A later translation comes before an earlier one.
template <class Kind>
void translate(PyObject* type) {
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* python_type) {
        try {
          std::rethrow_exception(thrown);
        } catch (const Kind& error) {
          PyErr_Format(static_cast<PyObject*>(python_type), "%s", error.what());
        }
      },
      type);
}

template <class Kind>
void add_exception(nb::module_& module, const char* name, const char* doc, const nb::tuple& bases) {
  PyObject* type = PyErr_NewExceptionWithDoc((std::string("bktensor._core.") + name).c_str(), doc,
                                             bases.ptr(), nullptr);
  module.attr(name) = nb::handle(type);
  translate<Kind>(type);
}

void bind_errors(nb::module_& module) {
  const nb::handle value_error = PyExc_ValueError;
  translate<Error>(PyExc_ValueError);
  translate<TypeError>(PyExc_TypeError);
  translate<IndexError>(PyExc_IndexError);
  translate<MemoryError>(PyExc_MemoryError);
  add_exception<LinAlgError>(
      module, "LinAlgError", "A matrix is singular, or not positive definite.",
      nb::make_tuple(nb::module_::import_("numpy.linalg").attr("LinAlgError")));
  add_exception<BackendError>(module, "BackendError",
                              "A backend is unknown, cannot start or has failed.",
                              nb::make_tuple(value_error));
  add_exception<FileError>(module, "FileError", "A file cannot be read, understood or written.",
                           nb::make_tuple(nb::handle(PyExc_OSError), value_error));
  add_exception<UnsupportedError>(module, "UnsupportedError",
                                  "A model needs what the library lacks.",
                                  nb::make_tuple(value_error));
  add_exception<TraceError>(module, "TraceError",
                            "A traced value is used where its contents are needed.",
                            nb::make_tuple(nb::handle(PyExc_TypeError)));
  module.attr("GradientWarning") = nb::steal(PyErr_NewExceptionWithDoc(
      "bktensor._core.GradientWarning",
      "A tensor that is being differentiated is read as Python's numbers, which carry no gradient.",
      PyExc_UserWarning, nullptr));
}

const char* kind_of(DType dtype) {
  if (is_integer(dtype)) return is_signed_integer(dtype) ? "i" : "u";
  return dtype == bool_ ? "b" : is_complex(dtype) ? "c" : "f";
}

void bind_dtypes(nb::module_& module) {
  nb::class_<DTypeObject>(
      module, "DType", "The type of a tensor's elements. It equals NumPy's dtype of the same name.")
      .def_prop_ro(
          "name", [](DTypeObject self) { return name(self.value); }, "As in NumPy.")
      .def_prop_ro(
          "kind", [](DTypeObject self) { return kind_of(self.value); },
          "As in NumPy: 'b', 'i', 'u', 'f' or 'c'.")
      .def_prop_ro(
          "itemsize", [](DTypeObject self) { return itemsize(self.value); },
          "The bytes in an element.")
      .def_prop_ro(
          "dtype",
          [](DTypeObject self) {
            return nb::module_::import_("numpy").attr("dtype")(name(self.value));
          },
          "NumPy's dtype, which lets NumPy take this in its place.")
      .def_prop_ro("__numpy_dtype__",
                   [](nb::handle self) { return nb::object(self.attr("dtype")); })
      .def(
          "__eq__",
          [](DTypeObject self, nb::handle other) { return dtype_from(other) == self.value; },
          nb::arg().none())
      .def("__hash__", [](DTypeObject self) { return static_cast<int>(self.value); })
      .def("__reduce__",
           [](DTypeObject self) { return by_call("_dtypes", "result_type", name(self.value)); })
      .def("__str__", [](DTypeObject self) { return name(self.value); })
      .def("__repr__",
           [](DTypeObject self) { return "bktensor." + std::string(name(self.value)); });
  for (const DType dtype : all_dtypes) {
    dtype_objects[static_cast<std::size_t>(dtype)] = nb::cast(DTypeObject{dtype}).release();
    // `bool` would hide Python's own in the stubs, so the package gives that name.
    module.attr(dtype == bool_ ? "bool_" : std::string(name(dtype)).c_str()) = object_of(dtype);
  }
}

void bind_devices(nb::module_& module) {
  const auto id = [](DeviceObject self) { return info(*self.value).id; };
  nb::class_<DeviceObject>(module, "Device", "Where tensors live and work runs.")
      .def_prop_ro("id", id, "Such as 'cpu:0'.")
      .def_prop_ro(
          "name", [](DeviceObject self) { return info(*self.value).name; },
          "The hardware's own name.")
      .def_prop_ro(
          "capability", [](DeviceObject self) { return info(*self.value).capability; },
          "The instruction set or compute capability in use.")
      .def_prop_ro(
          "threads", [](DeviceObject self) { return info(*self.value).threads; },
          "The host threads that one op uses.")
      .def("synchronize", lifted(+[](DeviceObject self) { synchronize(*self.value); }),
           "Waits until its work is done.")
      .def(
          "__eq__",
          [](DeviceObject self, nb::handle other) {
            return nb::isinstance<DeviceObject>(other) &&
                   nb::cast<DeviceObject>(other).value == self.value;
          },
          nb::arg().none())
      .def("__hash__", [](DeviceObject self) { return std::hash<Device*>()(self.value); })
      .def("__reduce__", [=](DeviceObject self) { return by_call("_core", "_device", id(self)); })
      .def("__str__", id)
      .def("__repr__", [=](DeviceObject self) { return "Device('" + id(self) + "')"; });
  module.def(
      "devices",
      [] {
        std::vector<DeviceObject> found;
        for (const BackendStatus& backend : list_backends()) {
          for (const DeviceInfo& device : backend.devices)
            found.push_back({&open_device({.backend = device.id})});
        }
        return found;
      },
      "The devices of every backend that can start.");
  module.def(
      "_device", [](DeviceArgument place) { return DeviceObject{&device_of(place)}; },
      nb::arg().none());
  module.def("_precision", precision_of, nb::arg().none());
}

/// nanobind's types of functions refuse new attributes from Python. They belong to this module
/// alone.
void add_to_type(nb::handle type, const char* name, nb::handle value) {
  auto* raw = reinterpret_cast<PyTypeObject*>(type.ptr());
  if (PyDict_SetItemString(raw->tp_dict, name, value.ptr()) != 0) throw nb::python_error();
  PyType_Modified(raw);
}

}  // namespace

nb::handle object_of(DType dtype) noexcept {
  return dtype_objects[static_cast<std::size_t>(dtype)];
}

std::optional<DType> dtype_from(nb::handle object) noexcept try {
  if (object.is_none()) return {};
  if (nb::isinstance<DTypeObject>(object)) return nb::cast<DTypeObject>(object).value;
  if (nb::isinstance<nb::str>(object) && nb::cast<std::string_view>(object) == name(bfloat16))
    return bfloat16;
  const auto text =
      nb::cast<std::string>(nb::module_::import_("numpy").attr("dtype")(object).attr("name"));
  const auto* found =
      std::ranges::find_if(all_dtypes, [&](DType dtype) { return name(dtype) == text; });
  return found == all_dtypes.end() ? std::nullopt : std::optional(*found);
} catch (const std::exception&) {
  return {};
}

}  // namespace bk::python

NB_MODULE(_core, module) {
  using namespace bk::python;
  // Dtypes and compiled functions rightly live until the process ends.
  nb::set_leak_warnings(false);
  module.doc() = "The compiled part of bktensor. Import its names from the package.";
  module.attr("__version__") = BK_VERSION;
  module.def("_add_to_type", add_to_type);
  bind_errors(module);
  bind_dtypes(module);
  bind_devices(module);
  nb::class_<bk::Tensor> tensor(module, "Tensor", nb::is_final(), nb::pooled(),
                                "An array on a device. `asarray` makes one.");
  bind_tensor(tensor);
  bind_methods(tensor);
  bind_exchange(module, tensor);
  bind_sparse(module);
  bind_backend(module);
  bind_elementwise(module);
  bind_ops(module);
  bind_search(module);
  bind_transforms(module);
  bind_control(module);
  bind_model(module);
  bind_table(module);
  bind_fft(module.def_submodule("_fft", "Fourier transforms of any length."));
  bind_linalg(module.def_submodule("_linalg", "Linear algebra."));
  bind_signal(module.def_submodule("_signal", "Signal processing."));
  bind_mcmc(module.def_submodule("_mcmc", "Sampling from a density, and judging the draws."));
  bind_mixed_models(module.def_submodule("_glmm", "Mixed models."));
  bind_optimize(module.def_submodule("_optimize", "Minimising a loss."));
  bind_stats(module.def_submodule("_stats", "Distributions, and parameters with constraints."));
  bind_workloads(
      module.def_submodule("_workloads", "The radar, matrix, hierarchical and scattering jobs."));
}
