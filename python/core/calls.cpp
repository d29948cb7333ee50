#include "calls.hpp"

namespace bk::python {
namespace {

Tensor integer_of(nb::handle number) {
  if (int64_t value = 0; nb::try_cast(number, value)) return value;
  if (std::uint64_t value = 0; nb::try_cast(number, value)) return value;
  throw ValueError("the integer " + std::string(nb::str(number).c_str()) +
                   " does not fit in 64 bits. Make it a float");
}

}  // namespace

const Tensor* as_tensor(nb::handle object) {
  static const nb::handle type = nb::type<Tensor>();
  return object.type().is(type) && nb::inst_ready(object) ? nb::inst_ptr<Tensor>(object) : nullptr;
}

Tensor tensor_of(nb::handle object, Device* device) {
  if (const Tensor* x = as_tensor(object)) return *x;
  PyObject* raw = object.ptr();
  if (PyFloat_CheckExact(raw)) return PyFloat_AS_DOUBLE(raw);
  if (PyBool_Check(raw)) return raw == Py_True;
  if (PyLong_Check(raw)) return integer_of(object);
  if (PyComplex_CheckExact(raw))
    return std::complex(PyComplex_RealAsDouble(raw), PyComplex_ImagAsDouble(raw));
  if (object.is_none()) return {};
  const DeviceObject place{device != nullptr ? device : &default_device()};
  return nb::cast<Tensor>(
      nb::module_::import_("bktensor._exchange").attr("copy_of")(object, place));
}

std::function<Tensor(In)> tensor_function(nb::handle function) {
  return [function](In x) {
    return with_interpreter([&] { return tensor_of(function(x), &x.device()); });
  };
}

void check_signals() {
  with_interpreter([] {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  });
}

Shape shape_from(const Sizes& sizes) {
  if (std::ssize(sizes.list) > max_rank)
    throw ValueError("a tensor has at most " + std::to_string(max_rank) + " axes, and " +
                     std::to_string(sizes.list.size()) + " are given");
  return sizes.list;
}

Device& device_of(DeviceArgument place) {
  if (place.object.is_none()) return default_device();
  if (nb::isinstance<DeviceObject>(place.object))
    return *nb::cast<DeviceObject>(place.object).value;
  if (nb::isinstance<Backend>(place.object)) return nb::cast<const Backend&>(place.object).device();
  if (!nb::isinstance<nb::str>(place.object))
    throw TypeError("device must be a Device, a Backend or a name");
  return open_device({.backend = nb::cast<std::string>(place.object)});
}

DType precision_of(DeviceArgument place) {
  return nb::isinstance<Backend>(place.object)
             ? nb::cast<const Backend&>(place.object).all_bk_type()
             : default_precision();
}

}  // namespace bk::python
