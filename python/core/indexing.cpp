// x[index], by NumPy's rules.

#include "indexing.hpp"

#include "bk/detail/positions.hpp"

namespace bk::python {
namespace {

std::optional<int64_t> slice_bound(nb::handle bound) {
  if (bound.is_none()) return {};
  // With no exception given, a value out of range is clamped.
  const Py_ssize_t value = PyNumber_AsSsize_t(bound.ptr(), nullptr);
  if (value == -1 && PyErr_Occurred() != nullptr) {
    const Tensor* x = as_tensor(bound);
    if (x == nullptr || !is_integer(x->dtype()) || x->ndim() != 0) throw nb::python_error();
    PyErr_Clear();
    throw TraceError(
        "a slice's bounds must have values. For a start that is traced, use dynamic_slice");
  }
  return std::max<int64_t>(value, -INT64_MAX);
}

Slice slice_of(nb::handle item) {
  if (!PySlice_Check(item.ptr())) throw TypeError("a slice or a tuple of slices is needed");
  const auto* range = reinterpret_cast<PySliceObject*>(item.ptr());
  return {slice_bound(range->start), slice_bound(range->stop),
          slice_bound(range->step).value_or(1)};
}

bool is_only_slices(nb::handle index, int most) {
  if (!PyTuple_Check(index.ptr()) || PyTuple_GET_SIZE(index.ptr()) > most) return false;
  for (const nb::handle item : nb::borrow<nb::tuple>(index)) {
    if (!PySlice_Check(item.ptr())) return false;
  }
  return true;
}

void add_arrays(nb::handle item, Device& device, std::vector<Entry>& entries) {
  Tensor array = tensor_of(item, &device);
  if (array.size() == 0 && PyList_Check(item.ptr())) array = astype(array, int64);
  if (is_integer(array.dtype()))
    return entries.push_back({.kind = Entry::Kind::array, .positions = array});
  if (array.dtype() != bool_)
    throw IndexError(
        "an index must be an integer, a slice, ..., None, or an array of integers or bools, and "
        "not " +
        describe(array));
  if (array.ndim() == 0) {
    const std::vector<int64_t> taken(array.item<bool>() ? 1 : 0);
    return entries.push_back(
        {.kind = Entry::Kind::array, .positions = asarray(taken, device), .on_new_axis = true});
  }
  int axis = 0;
  for (const Tensor& found : nonzero(array))
    entries.push_back(
        {.kind = Entry::Kind::array, .positions = found, .mask_size = array.shape(axis++)});
}

void add_entries(nb::handle item, Device& device, std::vector<Entry>& entries) {
  if (item.is_none()) return entries.push_back({Entry::Kind::new_axis});
  if (item.is(nb::ellipsis())) return entries.push_back({Entry::Kind::ellipsis});
  if (PySlice_Check(item.ptr())) return entries.push_back({Entry::Kind::slice, slice_of(item)});
  // A tensor may be traced, and an array has axes, though both have __index__.
  const bool single = PyLong_CheckExact(item.ptr()) ||
                      (PyIndex_Check(item.ptr()) && !PyBool_Check(item.ptr()) &&
                       !PySequence_Check(item.ptr()) && !nb::hasattr(item, "__dlpack__"));
  if (single)
    return entries.push_back({.kind = Entry::Kind::integer, .position = *slice_bound(item)});
  add_arrays(item, device, entries);
}

/// It is a slice of `x` itself, so that the gradients of many are joined, and not each spread over
/// the whole of `x`.
Tensor at_position(In x, int axis, int64_t position) {
  const int64_t start = position_within(x, axis, position);
  return squeeze(slice_axis(x, axis, {start, start + 1}), axis);
}

/// The axes that the arrays broadcast to take the place of theirs if those are adjacent, and else
/// come first.
Tensor gathered(Tensor x, const std::vector<int>& axes, const Tensors& arrays, bool adjacent) {
  if (axes.size() == 1) return take(x, arrays[0], axes[0]);
  if (std::ranges::all_of(arrays, [](In index) { return index.ndim() == 0; })) {
    // A slice reads any view where it lies, and in a loop its gradient costs no more than it does.
    Tensors starts(x.ndim(), 0);
    Shape sizes = x.shape();
    for (std::size_t i = 0; i < axes.size(); ++i) {
      starts[axes[i]] = detail::checked_positions(x, arrays[i], axes[i]);
      sizes[axes[i]] = 1;
    }
    return squeeze(dynamic_slice(x, starts, sizes), axes);
  }
  Tensor places = 0;
  int64_t merged = 1;
  const int first = adjacent ? axes[0] : 0;
  for (int i = 0; i < std::ssize(axes); ++i) {
    const int64_t size = x.shape(axes[i]);
    const Tensor positions = detail::checked_positions(x, arrays[i], axes[i]);
    try {
      places = places * size + positions;
    } catch (const ValueError&) {
      throw IndexError("the index arrays, of shapes " + to_string(places.shape()) + " and " +
                       to_string(positions.shape()) + ", do not broadcast together");
    }
    merged *= size;
    x = moveaxis(x, axes[i], first + i);
  }
  Shape shape = x.shape();
  for (std::size_t i = 1; i < axes.size(); ++i) shape.erase(first);
  shape[first] = merged;
  return take(reshape(x, shape), places, first);
}

}  // namespace

int64_t position_within(In x, int axis, int64_t position) {
  const int64_t size = x.shape(axis);
  if (position < -size || position >= size)
    throw IndexError("index " + std::to_string(position) + " is out of range for axis " +
                     std::to_string(axis) + " of " + describe(x));
  return position < 0 ? position + size : position;
}

int count_of(const std::vector<Entry>& entries, Kind kind) {
  return static_cast<int>(std::ranges::count(entries, kind, &Entry::kind));
}

int ellipsis_axes(In x, const std::vector<Entry>& entries) {
  return x.ndim() - count_of(entries, Kind::slice) - count_of(entries, Kind::integer) -
         count_of(entries, Kind::array) +
         static_cast<int>(std::ranges::count(entries, true, &Entry::on_new_axis));
}

std::vector<Entry> entries_of(In x, nb::handle index) {
  std::vector<Entry> entries;
  if (PyTuple_Check(index.ptr())) {
    for (const nb::handle item : nb::borrow<nb::tuple>(index))
      add_entries(item, x.device(), entries);
  } else {
    add_entries(index, x.device(), entries);
  }
  if (const int spare = ellipsis_axes(x, entries); spare < 0)
    throw IndexError("there are " + std::to_string(x.ndim() - spare) + " indices for " +
                     describe(x));
  if (count_of(entries, Kind::ellipsis) > 1)
    throw IndexError("an index may have only one ellipsis");
  return entries;
}

Tensor picked(In x, const std::vector<Entry>& entries) {
  const bool gathers = count_of(entries, Kind::array) > 0;
  Tensor view = x;
  std::vector<int> axes, numbers;
  Tensors arrays;
  int axis = 0;
  for (int number = 0; number < std::ssize(entries); ++number) {
    const Entry& entry = entries[number];
    if (entry.kind == Kind::ellipsis) {
      axis += ellipsis_axes(x, entries);
    } else if (entry.kind == Kind::new_axis) {
      view = expand_dims(view, axis++);
    } else if (entry.kind == Kind::slice) {
      view = slice_axis(view, axis++, entry.range);
    } else if (entry.kind == Kind::integer && !gathers) {
      view = at_position(view, axis, entry.position);
    } else {
      if (entry.on_new_axis) view = expand_dims(view, axis);
      if (entry.mask_size > 0 && entry.mask_size != view.shape(axis))
        throw IndexError("a mask of size " + std::to_string(entry.mask_size) +
                         " does not fit its axis of " + describe(x));
      arrays.push_back(entry.kind == Kind::array ? entry.positions : Tensor(entry.position));
      axes.push_back(axis++);
      numbers.push_back(number);
    }
  }
  return gathers
             ? gathered(view, axes, arrays, numbers.back() - numbers[0] + 1 == std::ssize(numbers))
             : view;
}

std::vector<Slice> slices_of(nb::handle index) {
  if (!PyTuple_Check(index.ptr())) return {slice_of(index)};
  std::vector<Slice> slices;
  slices.reserve(PyTuple_GET_SIZE(index.ptr()));
  for (const nb::handle item : nb::borrow<nb::tuple>(index)) slices.push_back(slice_of(item));
  return slices;
}

Tensor indexed(In x, nb::handle index) {
  const auto select = [&] {
    if (PyLong_CheckExact(index.ptr()) && x.ndim() > 0) return x[*slice_bound(index)];
    if (is_only_slices(index, x.ndim())) return slice(x, slices_of(index));
    const std::vector<Entry> entries = entries_of(x, index);
    if (count_of(entries, Kind::array) == 0) return picked(x, entries);
    return unlocked_on(x, [&](In own) { return picked(own, entries); });
  };
  Tensor part = select();
  // While a view lived, each assignment would have to copy all of the tensor.
  const bool is_copied = detail::is_assigned_to(x) && part.size() <= x.size() / 4;
  return is_copied ? duplicate(part) : std::move(part);
}

}  // namespace bk::python
