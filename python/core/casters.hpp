#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "bk/bk.hpp"

/// The Python forms of the library's small types.
namespace bk::python {

namespace nb = nanobind;

/// A tensor, or what can be made one, not yet converted: its device depends on the other operands.
struct Operand {
  nb::object object;
};

/// What `device=` takes: a Device, a Backend, a name or None.
struct DeviceArgument {
  nb::handle object;
};

/// A shape that is not yet checked, since a caster could refuse too many axes only as a wrong type.
struct Sizes {
  std::vector<std::int64_t> list;
};

/// An integer of any size, for an argument whose large values all mean the same.
struct AnyInteger {
  std::int64_t clamped;
};

struct DTypeObject {
  DType value;
};

struct DeviceObject {
  Device* value;
};

/// From one of ours, a name, or what NumPy takes for a dtype.
std::optional<DType> dtype_from(nb::handle object) noexcept;
nb::handle object_of(DType dtype) noexcept;

/// One integer, or a sequence of them.
template <class T>
bool read_integers(nb::handle source, std::vector<T>& list) noexcept {
  if (T single = 0; PyLong_Check(source.ptr()) != 0 || !nb::try_cast(source, list)) {
    if (!nb::try_cast(source, single)) return false;
    list = {single};
  }
  return true;
}

}  // namespace bk::python

namespace nanobind::detail {

template <>
struct type_caster<bk::python::Operand> {
  NB_TYPE_CASTER(bk::python::Operand, const_name("bktensor.typing.TensorLike"))
  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    value.object = borrow(source);
    return true;
  }
};

template <>
struct type_caster<bk::python::DeviceArgument> {
  NB_TYPE_CASTER(bk::python::DeviceArgument, const_name("bktensor.typing.DeviceLike"))
  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    value.object = source;
    return true;
  }
};

template <>
struct type_caster<bk::DType> {
  NB_TYPE_CASTER(bk::DType, io_name("bktensor.typing.DTypeLike", "bktensor._core.DType"))
  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    const std::optional<bk::DType> dtype = bk::python::dtype_from(source);
    if (dtype) value = *dtype;
    return dtype.has_value();
  }
  static handle from_cpp(bk::DType dtype, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    return bk::python::object_of(dtype).inc_ref();
  }
};

template <>
struct type_caster<bk::python::Sizes> {
  NB_TYPE_CASTER(bk::python::Sizes, const_name("bktensor.typing.ShapeLike"))
  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    return bk::python::read_integers(source, value.list);
  }
};

template <>
struct type_caster<bk::python::AnyInteger> {
  NB_TYPE_CASTER(bk::python::AnyInteger, const_name("int"))
  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    // With no exception given, a value out of range is clamped.
    value.clamped = PyNumber_AsSsize_t(source.ptr(), nullptr);
    const bool failed = PyErr_Occurred() != nullptr;
    PyErr_Clear();
    return !failed;
  }
};

/// For results. An argument comes as Sizes.
template <>
struct type_caster<bk::Shape> {
  NB_TYPE_CASTER(bk::Shape, const_name("tuple[int, ...]"))
  static handle from_cpp(const bk::Shape& shape, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    PyObject* sizes = PyTuple_New(shape.size());
    for (int axis = 0; sizes != nullptr && axis < shape.size(); ++axis)
      PyTuple_SET_ITEM(sizes, axis, PyLong_FromLongLong(shape[axis]));
    return sizes;
  }
};

template <>
struct type_caster<bk::Axes> {
  NB_TYPE_CASTER(bk::Axes, const_name("bktensor.typing.ShapeLike"))
  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    std::vector<int> axes;
    if (source.is_none()) return true;
    if (!bk::python::read_integers(source, axes)) return false;
    value = std::move(axes);
    return true;
  }
};

}  // namespace nanobind::detail
