// Ops that make tensors, or rearrange them without reading their values.

#include "src/model/memory_order.hpp"
#include "src/model/ops/common.hpp"

namespace bk::detail::onnx {
namespace {

Tensor constant(const Call& call) {
  if (call.has("value_int")) return full({}, call.integer("value_int"), int64, call.device);
  if (call.has("value_float")) return full({}, call.real("value_float"), float32, call.device);
  if (call.has("value_ints")) return asarray(call.integers("value_ints"), call.device);
  if (call.has("value_floats"))
    return astype(asarray(call.reals("value_floats"), call.device), float32);
  return call.tensor("value");
}

Tensor constant_of_shape(const Call& call) {
  return broadcast_to(
      call.has("value") ? reshape(call.tensor("value"), {}) : zeros({}, float32, call.device),
      call[0].to_vector<int64_t>());
}

Tensor range(const Call& call) {
  const DType dtype = call[0].dtype();
  if (is_integer(dtype))
    return astype(arange(call[0].item<int64_t>(), call[1].item<int64_t>(), call[2].item<int64_t>(),
                         int64, call.device),
                  dtype);
  // The count is worked out in the operands' own precision.
  const double count = std::max(ceil((call[1] - call[0]) / call[2]).item<double>(), 0.0);
  require(count < 0x1p58, "the range has no end");
  return astype(positions(static_cast<int64_t>(count), call) * call[2].item<double>() +
                    call[0].item<double>(),
                dtype);
}

Tensor eye_like(const Call& call) {
  require_rank(call[0], 2, 2);
  return eye(call[0].shape(0), call[0].shape(1), call.integer("k", 0),
             call.dtype("dtype", call[0].dtype()), call.device);
}

Tensor shape_of(const Call& call) {
  const int64_t rank = call[0].ndim();
  const auto place = [&](int64_t axis) {
    return static_cast<int>(std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank));
  };
  const int start = place(call.integer("start", 0));
  return asarray(sizes_of(call[0], start, std::max(start, place(call.integer("end", rank)))),
                 call.device);
}

Tensor reshaped(const Call& call) {
  Shape shape = call.has("shape") ? call.integers("shape") : call[1].to_vector<int64_t>();
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 0 && !call.flag("allowzero")) shape[axis] = call[0].shape(axis);
  }
  return reshape(call[0], shape);
}

Tensor flattened(const Call& call) {
  return as_matrix(call[0],
                   call.integer("axis", 1) == call[0].ndim() ? call[0].ndim() : call.axis(1));
}

Tensor squeezed(const Call& call) {
  const Integers axes = call.integers("axes", 1);
  return axes.empty() ? squeeze(call[0]) : squeeze(call[0], axes_within(axes, call[0].ndim()));
}

Tensor unsqueezed(const Call& call) {
  const Integers given = call.integers("axes", 1);
  std::vector<int> axes = axes_within(given, call[0].ndim() + Shape(given).size());
  std::ranges::sort(axes);
  Tensor x = call[0];
  for (const int axis : axes) x = expand_dims(x, axis);
  return x;
}

Tensor transposed(const Call& call) {
  return call.has("perm")
             ? permute_dims(call[0], axes_within(call.integers("perm"), call[0].ndim()))
             : permute_dims(call[0]);
}

Tensor expanded(const Call& call) {
  const Tensor& x = call[0];
  Shape shape = call[1].to_vector<int64_t>();
  while (shape.size() < x.ndim()) shape.insert(0, 1);
  for (int axis = 0, extra = shape.size() - x.ndim(); axis < x.ndim(); ++axis) {
    if (shape[extra + axis] == 1) shape[extra + axis] = x.shape(axis);
  }
  return broadcast_to(x, shape);
}

Tensor tiled(const Call& call) {
  // Before opset 6, it takes one count and its axis.
  if (call.has(2)) {
    Shape counts = Shape::filled(call[0].ndim(), 1);
    counts[axis_within(call[2].item<int64_t>(), call[0].ndim())] = call[1].item<int64_t>();
    return tile(call[0], counts);
  }
  require(call[1].size() == call[0].ndim(), "{} counts are given for {}", call[1].size(),
          describe(call[0]));
  return tile(call[0], call[1].to_vector<int64_t>());
}

Tensor concatenated(const Call& call) {
  const MemoryOrder order(call[0]);
  Tensors parts;
  for (int i = 0; i < call.count(); ++i) {
    require_rank(call[i], call[0].ndim(), call[0].ndim());
    parts.push_back(order.enter(call[i]));
  }
  return order.leave(concat(parts, order.place_of(call.axis(1))));
}

Tensors split(const Call& call) {
  const int axis = call.axis(0);
  const int64_t length = call[0].shape(axis),
                count = bounded(call.outputs(), "the number of outputs");
  Integers sizes = call.integers("split", 1);
  if (sizes.empty()) {
    const int64_t each = (length + count - 1) / count;
    for (int64_t part = 0; part < count; ++part)
      sizes.push_back(std::clamp<int64_t>(length - part * each, 0, each));
  }
  require(std::ssize(sizes) == count, "{} sizes are given for {} parts", sizes.size(), count);
  return split_by_sizes(call[0], axis, sizes);
}

Tensor sliced(const Call& call) {
  const Tensor& x = call[0];
  const Integers starts = call.integers("starts", 1), ends = call.integers("ends", 2),
                 given = call.integers("axes", 3);
  const Integers steps = call.has(4) ? call[4].to_vector<int64_t>() : Integers(starts.size(), 1);
  const std::vector<int> axes =
      given.empty() ? axes_from(0, Shape(starts).size()) : axes_within(given, x.ndim());
  require(
      ends.size() == starts.size() && axes.size() == starts.size() && steps.size() == starts.size(),
      "the starts, ends, axes and steps differ in number");
  Tensor result = x;
  // Unlike Python's, a backward slice that starts before the axis takes its first element.
  for (std::size_t i = 0; i < axes.size(); ++i)
    result =
        slice_axis(result, axes[i], {std::max(starts[i], -x.shape(axes[i])), ends[i], steps[i]});
  return result;
}

Tensor padded(const Call& call) {
  const Tensor& x = call[0];
  const Integers pads = call.integers("pads", 1);
  const std::vector<int> axes =
      call.has(3) ? axes_within(call[3].to_vector<int64_t>(), x.ndim()) : axes_from(0, x.ndim());
  require(pads.size() == 2 * axes.size(), "{} pads are given for {} axes", pads.size(),
          axes.size());
  const MemoryOrder order(x);
  std::vector<Padding> widths(x.ndim());
  for (std::size_t i = 0; i < axes.size(); ++i)
    widths[order.place_of(axes[i])] = {bounded(pads[i], "pads", -INT32_MAX),
                                       bounded(pads[i + axes.size()], "pads", -INT32_MAX)};
  const std::string_view mode = call.choice("mode", {"constant", "reflect", "edge", "wrap"});
  return order.leave(pad_or_cut(
      order.enter(x), widths, [&](const Tensor& kept, const std::vector<Padding>& added) {
        if (mode != "constant")
          return pad(kept, added,
                     mode == "reflect" ? Boundary::reflect
                     : mode == "edge"  ? Boundary::edge
                                       : Boundary::wrap);
        return pad(kept, added,
                   astype(call.has(2) && call[2].size() != 0 ? reshape(call[2], {})
                                                             : Tensor(call.real("value", 0)),
                          x.dtype()));
      }));
}

/// Of an odd number that are cut or added, the extra one is at the end.
Tensor centred_to_size(const Call& call) {
  const Tensor& x = call[0];
  const Integers sizes = call[1].to_vector<int64_t>();
  const std::vector<int> axes =
      call.has("axes") ? axes_within(call.integers("axes"), x.ndim()) : axes_from(0, x.ndim());
  require(sizes.size() == axes.size(), "{} sizes are given for {} axes", sizes.size(), axes.size());
  std::vector<Padding> widths(x.ndim());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const int64_t added = bounded(sizes[i], "shape", 0) - x.shape(axes[i]);
    widths[axes[i]] = {added / 2, added - added / 2};
  }
  return pad_or_cut(x, widths, [](const Tensor& kept, const std::vector<Padding>& added) {
    return pad(kept, added);
  });
}

Tensor depth_to_space(const Call& call) {
  require_rank(call[0], 4, 4);
  const Shape& from = call[0].shape();
  const int64_t block = bounded(call.integer("blocksize"), "blocksize"),
                depth = from[1] / (block * block);
  const Tensor blocks =
      call.choice("mode", {"DCR", "CRD"}) == "DCR"
          ? permute_dims(reshape(call[0], {from[0], block, block, depth, from[2], from[3]}),
                         {0, 3, 4, 1, 5, 2})
          : permute_dims(reshape(call[0], {from[0], depth, block, block, from[2], from[3]}),
                         {0, 1, 4, 2, 5, 3});
  return reshape(blocks, {from[0], depth, volume(blocks, 2, 4), volume(blocks, 4, 6)});
}

Tensor space_to_depth(const Call& call) {
  require_rank(call[0], 4, 4);
  const Shape& from = call[0].shape();
  const int64_t block = bounded(call.integer("blocksize"), "blocksize"), rows = from[2] / block,
                columns = from[3] / block;
  const Tensor blocks =
      permute_dims(reshape(call[0], {from[0], from[1], rows, block, columns, block}),
                   call.choice("mode", {"DCR", "CRD"}) == "DCR" ? Axes{0, 3, 5, 1, 2, 4}
                                                                : Axes{0, 1, 3, 5, 2, 4});
  return reshape(blocks, {from[0], volume(blocks, 1, 4), rows, columns});
}

Tensor triangle(const Call& call) {
  const Tensor& x = call[0];
  const Tensor diagonals =
      positions(x.shape(-1), call) - expand_dims(positions(x.shape(-2), call), 1);
  const int64_t k = call.has(1) ? call[1].item<int64_t>() : 0;
  return where(call.flag("upper", true) ? diagonals >= k : diagonals <= k, x,
               zeros({}, x.dtype(), call.device));
}

}  // namespace

Operators shape_operators() {
  return {
      {"Constant", constant, "value value_int value_float value_ints value_floats"},
      {"ConstantOfShape", constant_of_shape, "value", 0, operands<0>},
      {"Range", range, "stash_type", widening, operands<0, 1, 2>},
      {.name = "EyeLike", .body = eye_like, .attributes = "dtype k", .form_only = operands<0>},
      {.name = "Shape", .body = shape_of, .attributes = "start end", .form_only = operands<0>},
      {.name = "Size",
       .body = [](const Call& call) { return full({}, call[0].size(), int64, call.device); },
       .form_only = operands<0>},
      {"Identity", [](const Call& call) { return call[0]; }},
      {"Reshape", reshaped, "allowzero shape", 0, operands<1>},
      {"Flatten", flattened, "axis"},
      {"Squeeze", squeezed, "axes", 0, operands<1>},
      {"Unsqueeze", unsqueezed, "axes", 0, operands<1>},
      {"Transpose", transposed, "perm"},
      {"Expand", expanded, "", 0, operands<1>},
      {"Tile", tiled, "", 0, operands<1, 2>},
      {"Concat", concatenated, "axis"},
      {"Split", split, "axis split num_outputs", 0, operands<1>},
      {"Slice", sliced, "starts ends axes", 0, operands<1, 2, 3, 4>},
      {"Pad", padded, "mode pads value", 0, operands<1, 3>},
      {"CenterCropPad", centred_to_size, "axes", 0, operands<1>},
      {"DepthToSpace", depth_to_space, "blocksize mode"},
      {"SpaceToDepth", space_to_depth, "blocksize mode"},
      {"Trilu", triangle, "upper", 0, operands<1>},
  };
}

}  // namespace bk::detail::onnx
