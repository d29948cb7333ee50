// x[index], and its updates by x.at[index], by NumPy's rules.

#include "bk/detail/positions.hpp"
#include "calls.hpp"

namespace bk::python {
namespace {

/// One entry of an index. A mask has become an array for each of its axes.
struct Entry {
  enum class Kind : std::uint8_t { new_axis, ellipsis, slice, integer, array };

  Kind kind;
  Slice range = {};
  int64_t position = 0;
  Tensor positions = {};
  int64_t mask_size = -1;
};

using Kind = Entry::Kind;
using Scatter = Tensor (*)(In, In, In, int);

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
  if (array.dtype() != bool_ || array.ndim() == 0)
    throw IndexError(
        "an index must be an integer, a slice, ..., None, or an array of integers or bools, and "
        "not " +
        describe(array));
  int axis = 0;
  for (const nb::handle found : nb::module_::import_("bktensor._standard").attr("nonzero")(array))
    entries.push_back({.kind = Entry::Kind::array,
                       .positions = tensor_of(found),
                       .mask_size = array.shape(axis++)});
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
  const int64_t size = x.shape(axis);
  if (position < -size || position >= size)
    throw IndexError("index " + std::to_string(position) + " is out of range for axis " +
                     std::to_string(axis) + " of " + describe(x));
  const int64_t start = position < 0 ? position + size : position;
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

int count_of(const std::vector<Entry>& entries, Kind kind) {
  return static_cast<int>(std::ranges::count(entries, kind, &Entry::kind));
}

/// How many axes of `x` the entries leave to an ellipsis.
int ellipsis_axes(In x, const std::vector<Entry>& entries) {
  return x.ndim() - count_of(entries, Kind::slice) - count_of(entries, Kind::integer) -
         count_of(entries, Kind::array);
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
      if (entry.mask_size >= 0 && entry.mask_size != view.shape(axis))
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

/// `values` broadcast to `shape`. As in NumPy, they may have further first axes of size 1.
Tensor fitted(Tensor values, const Shape& shape) {
  while (values.ndim() > shape.size() && values.shape(0) == 1) values = values[0];
  return broadcast_to(values, shape);
}

/// The axis of the one array of an index that takes all of every other axis.
std::optional<int> only_array_axis(In x, const std::vector<Entry>& entries) {
  std::optional<int> found;
  int axis = 0;
  for (const Entry& entry : entries) {
    const auto [start, stop, step] = entry.range;
    if (entry.kind == Kind::array && !found) {
      found = axis;
    } else if (entry.kind != Kind::ellipsis &&
               (entry.kind != Kind::slice || start || stop || step != 1)) {
      return {};
    }
    axis += entry.kind == Kind::ellipsis ? ellipsis_axes(x, entries) : 1;
  }
  return found;
}

/// Whether the index takes a block that `slice_update` or `dynamic_update_slice` can replace.
bool is_block(const std::vector<Entry>& entries) {
  return count_of(entries, Kind::array) == 0 ||
         std::ranges::all_of(entries, [](const Entry& entry) {
           return entry.kind == Kind::array ? entry.positions.ndim() == 0 : entry.range.step == 1;
         });
}

Tensor with_block(In x, const std::vector<Entry>& entries, In values) {
  std::vector<Slice> slices;
  Tensors starts;
  for (const Entry& entry : entries) {
    if (entry.kind == Kind::new_axis) continue;
    if (entry.kind == Kind::ellipsis) {
      slices.resize(slices.size() + ellipsis_axes(x, entries));
      starts.resize(slices.size(), 0);
      continue;
    }
    const int64_t size = x.shape(static_cast<int>(slices.size()));
    const int64_t first =
        entry.kind == Kind::slice ? entry.range.start.value_or(0) : entry.position;
    const int64_t start = first < 0 ? first + size : first;
    slices.push_back(entry.kind == Kind::slice ? entry.range : Slice{start, start + 1});
    starts.push_back(
        entry.kind == Kind::array
            ? detail::checked_positions(x, entry.positions, static_cast<int>(starts.size()))
            : Tensor(std::max<int64_t>(start, 0)));
  }
  starts.resize(x.ndim(), 0);
  const Tensor block = reshape(values, slice(x, slices).shape());
  return count_of(entries, Kind::array) == 0 ? slice_update(x, slices, block)
                                             : dynamic_update_slice(x, block, starts);
}

}  // namespace

std::vector<Slice> slices_of(nb::handle index) {
  if (!PyTuple_Check(index.ptr())) return {slice_of(index)};
  std::vector<Slice> slices;
  slices.reserve(PyTuple_GET_SIZE(index.ptr()));
  for (const nb::handle item : nb::borrow<nb::tuple>(index)) slices.push_back(slice_of(item));
  return slices;
}

Tensor indexed(In x, nb::handle index) {
  if (PyLong_CheckExact(index.ptr()) && x.ndim() > 0) return x[*slice_bound(index)];
  if (is_only_slices(index, x.ndim())) return slice(x, slices_of(index));
  const std::vector<Entry> entries = entries_of(x, index);
  const Unlocked unlocked(count_of(entries, Kind::array) > 0);
  return picked(x, entries);
}

Tensor updated(In x, nb::handle index, const Operand& given, bool adds) {
  const Tensor values = astype(tensor_of(given.object, &x.device()), x.dtype());
  // Values that are the same wherever a mask is true need no count of its places, and so can be
  // traced.
  if (const Tensor* mask = as_tensor(index);
      mask != nullptr && mask->dtype() == bool_ && mask->ndim() > 0 &&
      values.ndim() <= x.ndim() - mask->ndim() &&
      std::equal(mask->shape().begin(), mask->shape().end(), x.shape().begin())) {
    Shape column = mask->shape();
    while (column.size() < x.ndim()) column.push_back(1);
    const Tensor all = broadcast_to(values, x.shape());
    return where(reshape(*mask, column), adds ? x + all : all, x);
  }
  const std::vector<Entry> entries = entries_of(x, index);
  const Unlocked unlocked;
  const Tensor old = picked(x, entries);
  const Tensor fitting = fitted(values, old.shape());
  const auto update = adds ? static_cast<Scatter>(scatter_add) : static_cast<Scatter>(scatter);
  if (const std::optional<int> axis = only_array_axis(x, entries))
    return update(x, std::ranges::find(entries, Kind::array, &Entry::kind)->positions, fitting,
                  *axis);
  if (is_block(entries)) return with_block(x, entries, adds ? old + fitting : fitting);
  const Tensor places = picked(reshape(arange(x.size(), int64, x.device()), x.shape()), entries);
  return reshape(update(flatten(x), places, fitting, 0), x.shape());
}

}  // namespace bk::python
