// The attributes, operators and conversions of a Tensor.

#include <nanobind/stl/complex.h>

#include "calls.hpp"

namespace bk::python {
namespace {

using Binary = Tensor (*)(In, In);

/// For any other, an operator leaves the answer to that object.
bool can_be_operand(nb::handle object) {
  PyObject* raw = object.ptr();
  return as_tensor(object) != nullptr || PyFloat_Check(raw) || PyLong_Check(raw) ||
         PyComplex_Check(raw) || PyList_Check(raw) || PyTuple_Check(raw) ||
         nb::hasattr(object, "__array__") || nb::hasattr(object, "__dlpack__");
}

bool is_weak_bool(In x) { return x.dtype() == bool_ && detail::is_weak(x); }

/// A comparison of traced floats stands for one of Python's bools, which are integers in
/// arithmetic.
template <Binary op>
Tensor arithmetic(In a, In b) {
  return is_weak_bool(a) && is_weak_bool(b) ? op(a * 1, b) : op(a, b);
}

void add_operator(nb::class_<Tensor>& tensor, const std::string& name, Binary op, bool reflected) {
  tensor.def(
      name.c_str(),
      [op, reflected](In self, const Operand& other) -> nb::typed<nb::object, Tensor> {
        if (!can_be_operand(other.object)) return nb::borrow(nb::not_implemented());
        const Tensor second = tensor_of(other.object, &self.device());
        const auto apply = [&](In first) {
          return reflected ? op(second, first) : op(first, second);
        };
        return nb::cast(is_large(self.size() + second.size()) ? unlocked_on(self, apply)
                                                              : apply(self));
      },
      nb::is_operator());
}

nb::object item_of(In x) {
  if (x.dtype() == bool_) return nb::cast(x.item<bool>());
  if (is_signed_integer(x.dtype())) return nb::cast(x.item<int64_t>());
  if (is_unsigned_integer(x.dtype())) return nb::cast(x.item<std::uint64_t>());
  return is_complex(x.dtype()) ? nb::cast(x.item<std::complex<double>>())
                               : nb::cast(x.item<double>());
}

/// Gives `values`, which have been read from `x`, after a warning if that drops a gradient.
template <class Values>
Values read_from(In x, const char* call, Values values) {
  if (!detail::carries_gradient(x)) return values;
  const nb::object category = nb::module_::import_("bktensor._core").attr("GradientWarning");
  if (PyErr_WarnFormat(category.ptr(), 1,
                       "%s: the %s is being differentiated, and its gradient is dropped here. To "
                       "keep it, use bktensor's functions, such as bktensor.exp for math.exp. If "
                       "only the value is wanted, take stop_gradient of the tensor first",
                       call, describe(x).c_str()) != 0)
    throw nb::python_error();
  return values;
}

int64_t length_of(In x) {
  if (x.ndim() == 0) throw TypeError("a 0-d tensor has no length, and nothing to iterate over");
  return x.shape(0);
}

std::string representation(In x) try {
  const std::string elements = to_string(x);
  return "Tensor(" + describe(x) + " on " + info(x.device()).id +
         (x.ndim() < 2 && elements.find('\n') == std::string::npos ? ": " : ":\n") + elements + ")";
} catch (const TraceError&) {
  return "Tensor(" + describe(x) + ", traced)";
}

void add_operators(nb::class_<Tensor>& tensor) {
  using Named = std::initializer_list<std::pair<std::string, Binary>>;
  for (const auto& [name, op] : Named{{"add", arithmetic<add>},
                                      {"sub", arithmetic<subtract>},
                                      {"mul", arithmetic<multiply>},
                                      {"truediv", divide},
                                      {"floordiv", arithmetic<floor_divide>},
                                      {"mod", arithmetic<remainder>},
                                      {"pow", arithmetic<pow>},
                                      {"and", bitwise_and},
                                      {"or", bitwise_or},
                                      {"xor", bitwise_xor},
                                      {"lshift", bitwise_left_shift},
                                      {"rshift", bitwise_right_shift}}) {
    add_operator(tensor, "__" + name + "__", op, false);
    add_operator(tensor, "__r" + name + "__", op, true);
  }
  for (const auto& [name, op] : Named{{"eq", equal},
                                      {"ne", not_equal},
                                      {"lt", less},
                                      {"le", less_equal},
                                      {"gt", greater},
                                      {"ge", greater_equal}})
    add_operator(tensor, "__" + name + "__", op, false);
  tensor.def("__neg__", quick(negative))
      .def("__abs__", quick(static_cast<Tensor (*)(In)>(abs)))
      .def("__invert__", quick(bitwise_invert))
      .def("__pos__", [](In x) { return x; })
      .def("__matmul__",
           [](const Operand& self, const Operand& other) { return product_of(self, other); })
      .def("__rmatmul__",
           [](const Operand& self, const Operand& other) { return product_of(other, self); })
      .def("__divmod__", quick(+[](In a, In b) { return std::pair(floor_divide(a, b), a % b); }))
      .def("__rdivmod__", quick(+[](In b, In a) { return std::pair(floor_divide(a, b), a % b); }));
  // NumPy's operators then leave the work to ours.
  tensor.attr("__array_priority__") = 100;
  tensor.attr("__hash__") = nb::none();
}

void add_conversions(nb::class_<Tensor>& tensor) {
  tensor
      .def(
          "item", [](In x) { return read_from(x, "item", item_of(x)); },
          "The only element, as a Python number.")
      .def(
          "tolist",
          [](nb::handle_t<Tensor> self) {
            return read_from(nb::cast<In>(self), "tolist",
                             nb::module_::import_("bktensor._exchange").attr("to_list")(self));
          },
          "The elements as nested lists of Python numbers.")
      .def("__bool__", [](In x) { return nb::cast<bool>(nb::bool_(item_of(x))); })
      .def("__float__", [](In x) { return read_from(x, "float", x.item<double>()); })
      .def("__complex__",
           [](In x) { return read_from(x, "complex", x.item<std::complex<double>>()); })
      .def("__int__", [](In x) { return nb::int_(item_of(x)); })
      .def("__index__",
           [](In x) {
             if (!is_integer(x.dtype()) || x.ndim() != 0)
               throw TypeError("only a 0-d tensor of integers is an index, and not " + describe(x));
             return nb::int_(item_of(x));
           })
      .def("__format__",
           [](In x, const nb::str& format) {
             return nb::len(format) == 0 ? nb::cast(to_string(x))
                                         : item_of(x).attr("__format__")(format);
           })
      .def("__str__", [](In x) { return to_string(x); })
      .def("__repr__", representation);
}

bool is_temporary(nb::handle object) {
#if PY_VERSION_HEX >= 0x030e0000
  return PyUnstable_Object_IsUniqueReferencedTemporary(object.ptr()) != 0;
#else
  return Py_REFCNT(object.ptr()) == 1;
#endif
}

void set_item(nb::handle_t<Tensor> self, nb::handle index, const Operand& values) {
  if (is_temporary(self))
    throw TypeError(
        "this assignment would be lost, since no name refers to the tensor. A slice does not write "
        "through to its source: for x[i][j] = v, write x[i, j] = v");
  assign(*nb::inst_ptr<Tensor>(self), index, values);
}

/// Stands for the value that a Tensor object has now.
struct Snapshot {
  Tensor x;
};

struct Indexer {
  Tensor x;
};

struct Place {
  Tensor x;
  nb::object index;
};

void bind_updates(nb::handle scope) {
  nb::class_<Place>(scope, "_Place", "Some elements of a tensor, as x.at[index] names them.")
      .def(
          "set",
          [](const Place& at, const Operand& values) {
            return updated(at.x, at.index, values, false);
          },
          "values"_a, "A copy with new values there. The last of repeated indices wins.")
      .def(
          "add",
          [](const Place& at, const Operand& values) {
            return updated(at.x, at.index, values, true);
          },
          "values"_a, "A copy with values added there. Repeated indices add up.");
  nb::class_<Indexer>(scope, "_Indexer", "What x.at gives.")
      .def(
          "__getitem__",
          [](const Indexer& self, nb::object index) {
            return Place{self.x, std::move(index)};
          },
          nb::arg().none());
}

}  // namespace

void bind_tensor(nb::class_<Tensor>& tensor) {
  bind_updates(tensor);
  nb::class_<Snapshot>(tensor, "_Snapshot", "Equals another until the tensor is assigned to.")
      .def(nb::init<Tensor>())
      .def(
          "__eq__",
          [](const Snapshot& a, const Snapshot& b) { return detail::is_same_handle(a.x, b.x); },
          nb::is_operator());
  tensor
      .def_prop_ro(
          "shape", [](In x) { return x.shape(); }, "The size of each axis.")
      .def_prop_ro("dtype", &Tensor::dtype, "The type of the elements.")
      .def_prop_ro("ndim", &Tensor::ndim, "The number of axes.")
      .def_prop_ro("size", &Tensor::size, "The number of elements.")
      .def_prop_ro(
          "device", [](In x) { return DeviceObject{&x.device()}; }, "Where it lives.")
      .def_prop_ro(
          "T", [](In x) { return permute_dims(x); }, "A view with the axes reversed.")
      .def_prop_ro(
          "mT", [](In x) { return matrix_transpose(x); }, "A view with the last two axes swapped.")
      .def_prop_ro("real", quick(real), "The real parts.")
      .def_prop_ro("imag", quick(imag), "The imaginary parts.")
      .def("astype", quick(astype), "dtype"_a,
           "The elements converted. Floats saturate to integers.")
      .def(
          "reshape",
          [](In x, const nb::args& sizes) {
            Sizes shape;
            if (!nb::try_cast(sizes.size() == 1 ? nb::object(sizes[0]) : nb::object(sizes), shape))
              throw TypeError("reshape: the shape must be at most 16 integers");
            const auto apply = [&](In own) { return reshape(own, shape_from(shape)); };
            return is_large(x.size()) ? unlocked_on(x, apply) : apply(x);
          },
          "The same elements in another shape, given as sizes or as a tuple. One size may be -1.")
      .def("to_device", lifted(+[](In x, Device& device, std::optional<int64_t> stream) {
             if (stream)
               throw ValueError("to_device: each device has one stream, so stream must be None");
             return x.to(device);
           }),
           "device"_a, nb::kw_only(), optional_argument("stream"),
           "This value on a device or backend.")
      .def("__len__", length_of)
      .def("__contains__", quick(+[](In x, In value) { return any(x == value).item<bool>(); }))
      .def_prop_ro("__numpy_dtype__",
                   [](In x) { return nb::object(object_of(x.dtype()).attr("dtype")); })
      .def("__getitem__", indexed, nb::arg().none())
      .def("__setitem__", set_item, nb::arg().none(), nb::arg())
      .def_prop_ro(
          "at", [](In x) { return Indexer{x}; },
          "x.at[index].set(values) and .add(values) give a copy with those elements changed.")
      .def("__iter__",
           [](nb::handle_t<Tensor> self) {
             const nb::object rows = nb::builtins()["range"](nb::len(self));
             return nb::typed<nb::iterator, Tensor>(
                 nb::iter(nb::builtins()["map"](self.attr("__getitem__"), rows)));
           })
      .def(
          "__array_namespace__",
          [](In, const std::optional<std::string>& version) {
            if (version && (*version < "2021.12" || *version > "2024.12"))
              throw ValueError("version " + *version +
                               " of the array API standard is not supported");
            return nb::module_::import_("bktensor");
          },
          nb::kw_only(), optional_argument("api_version"));
  add_operators(tensor);
  add_conversions(tensor);
}

}  // namespace bk::python
