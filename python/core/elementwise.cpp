// The ops on each element. Most come from the tables in bk/ops/elementwise.hpp.

#include "calls.hpp"

namespace bk::python {
namespace {

void bind_unary(nb::module_& module, const char* name, Tensor (*op)(In), const char* doc) {
  const std::string signature =
      std::string("def ") + name + "(x: bktensor.typing.TensorLike, /) -> bktensor._core.Tensor";
  module.def(name, quick(op), nb::sig(signature.c_str()),
             (doc + std::string("\n\nIt applies to each element.")).c_str());
}

void bind_binary(nb::module_& module, const char* name, Tensor (*op)(In, In), const char* doc) {
  const std::string signature = std::string("def ") + name +
                                "(x1: bktensor.typing.TensorLike, x2: "
                                "bktensor.typing.TensorLike, /) -> bktensor._core.Tensor";
  module.def(
      name, quick(op), nb::sig(signature.c_str()),
      (doc + std::string("\n\nIt applies to each pair of elements, after broadcasting.")).c_str());
}

}  // namespace

void bind_elementwise(nb::module_& module) {
#define BK_BIND_UNARY(name, doc) bind_unary(module, #name, bk::name, doc);
#define BK_BIND_BINARY(name, doc) bind_binary(module, #name, bk::name, doc);
  BK_UNARY_OPS(BK_BIND_UNARY, BK_BIND_UNARY)
  BK_BINARY_OPS(BK_BIND_BINARY, BK_BIND_BINARY)
#undef BK_BIND_UNARY
#undef BK_BIND_BINARY
  bind_unary(
      module, "positive", [](In x) { return x; }, "The unchanged value.");
  module.def("clip", quick(clip), nb::arg(), optional_argument("min"), optional_argument("max"),
             "The elements limited to a range. None does not limit.");
  module.def("where", quick(where), "The second where the first is true, and else the third.");
  module.def(
      "astype",
      [](const Operand& x, DType dtype, bool copy, DeviceArgument place) {
        const Tensor converted = quick(+[](In given, DType to, bool own) {
          return own && given.dtype() == to ? duplicate(given) : astype(given, to);
        })(x, dtype, copy);
        return place.object.is_none() ? converted : converted.to(device_of(place));
      },
      nb::arg(), nb::arg(), nb::kw_only(), "copy"_a = true, optional_argument("device"),
      "The elements converted. Floats saturate to integers, and NaN gives 0.");
  module.def("_complex", quick(complex));
  module.def("_result_type", quick(result_type));
  module.def("_is_weak", detail::is_weak);
}

}  // namespace bk::python
