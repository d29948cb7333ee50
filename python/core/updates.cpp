// x[index] = values, and x.at[index].

#include "bk/detail/positions.hpp"
#include "indexing.hpp"

namespace bk::python {
namespace {

using Scatter = Tensor (*)(In, In, In, int);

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
    if (entry.kind == Kind::array && !found && !entry.on_new_axis) {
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

/// Values that are the same wherever a mask is true need no count of its places, and so can be
/// traced. Absent for any other index or values.
Tensor with_mask(In x, nb::handle index, In values, bool adds) {
  const Tensor* mask = as_tensor(index);
  if (mask == nullptr || mask->dtype() != bool_ || values.ndim() > x.ndim() - mask->ndim() ||
      !std::equal(mask->shape().begin(), mask->shape().end(), x.shape().begin()))
    return {};
  Shape column = mask->shape();
  while (column.size() < x.ndim()) column.push_back(1);
  const Tensor all = broadcast_to(values, x.shape());
  return where(reshape(*mask, column), adds ? x + all : all, x);
}

Tensor with_entries(In x, const std::vector<Entry>& entries, In values, bool adds) {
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

/// The block of `x` that the index's integers and slices take. It makes `entries` an index into
/// that.
std::vector<Slice> narrow_to_block(In x, std::vector<Entry>& entries) {
  std::vector<Slice> block;
  const int spare = ellipsis_axes(x, entries);
  for (Entry& entry : entries) {
    if (entry.kind == Kind::array && entry.positions.ndim() == 0 &&
        !detail::is_symbolic(entry.positions))
      entry = {.kind = Kind::integer, .position = entry.positions.item<int64_t>()};
    if (entry.kind == Kind::integer) {
      const int64_t start =
          position_within(x, static_cast<int>(block.size()), std::exchange(entry.position, 0));
      block.push_back({start, start + 1});
    } else if (entry.kind == Kind::ellipsis) {
      block.resize(block.size() + spare);
    } else if (entry.kind != Kind::new_axis && !entry.on_new_axis) {
      block.push_back(std::exchange(entry.range, {}));
    }
  }
  return block;
}

}  // namespace

Tensor updated(In x, nb::handle index, const Operand& given, bool adds) {
  const Tensor values = astype(tensor_of(given.object, &x.device()), x.dtype());
  if (Tensor blended = with_mask(x, index, values, adds); blended.has_value()) return blended;
  const std::vector<Entry> entries = entries_of(x, index);
  return unlocked_on(x, [&](In own) { return with_entries(own, entries, values, adds); });
}

void assign(Tensor& x, nb::handle index, const Operand& given) {
  const Tensor values = astype(tensor_of(given.object, &x.device()), x.dtype());
  if (Tensor blended = with_mask(x, index, values, false); blended.has_value()) {
    x = std::move(blended);
    return;
  }
  std::vector<Entry> entries = entries_of(x, index);
  // A block around a traced position would be the whole axis.
  if (std::ranges::any_of(entries, [&](const Entry& entry) {
        return entry.kind == Kind::array &&
               (detail::is_symbolic(x) || detail::is_symbolic(entry.positions));
      })) {
    x = with_entries(x, entries, values, false);
    return;
  }
  const std::vector<Slice> block = narrow_to_block(x, entries);
  const auto new_block = [&] {
    const Tensor old = slice(x, block);
    if (count_of(entries, Kind::array) > 0) return with_entries(old, entries, values, false);
    return reshape(fitted(values, picked(old, entries).shape()), old.shape());
  };
  // The result must not keep the view of `x` that it was made from.
  const Tensor replacement = new_block();
  slice_assign(x, block, replacement);
}

}  // namespace bk::python
