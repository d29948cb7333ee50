// The compiled part of bktensor.stats.

#include <nanobind/stl/map.h>

#include "bk/distributions.hpp"
#include "bk/posterior.hpp"
#include "calls.hpp"

namespace bk::python {
namespace {

using stats::Distribution;
using stats::Domain;
using stats::Parameters;
using NamedOperands = std::map<std::string, Operand>;

stats::Values values_on(const NamedOperands& given, Device* device) {
  stats::Values values;
  for (const auto& [name, operand] : given) values.emplace(name, tensor_of(operand.object, device));
  return values;
}

/// A function is called with the earlier parameters as keywords. The caller keeps it alive.
stats::Bound bound_of(nb::handle given) {
  if (PyCallable_Check(given.ptr()) == 0) return tensor_of(given);
  return [function = given](const stats::Values& earlier) {
    return with_interpreter([&] {
      return tensor_of(function(**nb::cast(earlier)),
                       earlier.empty() ? nullptr : &earlier.begin()->second.device());
    });
  };
}

void bind_distributions(nb::module_& module) {
  nb::class_<Distribution>(module, "Distribution",
                           "A batch of distributions of one family, whose parameters broadcast.")
      .def_prop_ro("name", &Distribution::name, "That of the function that made it.")
      .def_prop_ro(
          "batch_shape", [](const Distribution& self) { return self.batch_shape(); },
          "What the parameters broadcast to, without the axes of one vector or matrix.")
      .def_prop_ro(
          "event_shape", [](const Distribution& self) { return self.event_shape(); },
          "The shape of one value.")
      .def("__repr__",
           [](const Distribution& self) {
             return "Distribution(" + std::string(self.name()) + ", batch " +
                    to_string(self.batch_shape()) + ")";
           })
      .def(
          "log_density",
          [](const Distribution& self, const Operand& x) {
            return unlocked_on(tensor_of(x.object, self.device()),
                               [&](In values) { return self.log_density(values); });
          },
          "x"_a, "For each value in x, with all its constants. Outside the support it is -inf.")
      .def(
          "draw",
          [](const Distribution& self, const std::optional<Sizes>& size, nb::handle generator,
             std::optional<DType> dtype, DeviceArgument place) {
            const auto stream = nb::cast<RandomStream>(
                nb::module_::import_("bktensor.random").attr("_stream_of")(generator));
            stats::DrawOptions options{.dtype = dtype};
            if (size) options.shape = shape_from(*size);
            if (!place.object.is_none()) options.device = &device_of(place);
            const Unlocked unlocked;
            return self.draw(stream, options);
          },
          optional_argument("size"), nb::kw_only(), optional_argument("rng"),
          optional_argument("dtype"), optional_argument("device"),
          "Independent values, from a Generator of bktensor.random or else its shared one. The "
          "parameters broadcast to size, which the axes of one value follow. The gradients of "
          "values that are not counts reach the parameters.");
#define BK_BIND_ONE(name, a, doc) module.def(#name, quick(stats::name), nb::arg(#a), doc);
#define BK_BIND_TWO(name, a, b, doc) \
  module.def(#name, quick(stats::name), nb::arg(#a), nb::arg(#b), doc);
#define BK_BIND_THREE(name, a, b, c, doc) \
  module.def(#name, quick(stats::name), nb::arg(#a), nb::arg(#b), nb::arg(#c), doc);
  BK_DISTRIBUTIONS(BK_BIND_ONE, BK_BIND_TWO, BK_BIND_THREE)
#undef BK_BIND_ONE
#undef BK_BIND_TWO
#undef BK_BIND_THREE
  module.def("lkj_cholesky", quick(stats::lkj_cholesky), "size"_a, "concentration"_a,
             "The lower Cholesky factor of a correlation matrix of that size, whose own density is "
             "in proportion to its determinant to the power concentration - 1.");
}

void bind_parameters(nb::module_& module) {
  nb::class_<Domain>(module, "Domain", "The values that a parameter may take.")
      .def_prop_ro(
          "shape", [](const Domain& self) { return self.shape; }, "That of a value.")
      .def_prop_ro(
          "free_shape", [](const Domain& self) { return self.free_shape; },
          "That of its free coordinates.");
  const auto scalar = "shape"_a = nb::tuple();
  module.def("real", quick(stats::real), scalar, "Any real numbers.");
  module.def("positive", quick(stats::positive), scalar, "Numbers above 0.");
  module.def(
      "bounded",
      [](nb::handle low, nb::handle high, const Sizes& shape) {
        return stats::bounded(bound_of(low), bound_of(high), shape_from(shape));
      },
      optional_argument("low"), optional_argument("high"), scalar, nb::keep_alive<0, 1>(),
      nb::keep_alive<0, 2>(),
      "Numbers between bounds. Each is None, a tensor that broadcasts to the shape, or a function "
      "that is given all the earlier parameters as keywords.");
  module.def("ordered", quick(stats::ordered), "shape"_a,
             "Vectors that ascend along the last axis.");
  module.def("positive_ordered", quick(stats::positive_ordered), "shape"_a,
             "Vectors of positive numbers that ascend along the last axis.");
  module.def("simplex", quick(stats::simplex), "shape"_a,
             "Vectors of positive numbers that sum to 1 along the last axis.");
  module.def("correlation_factor", quick(stats::correlation_factor), "size"_a,
             "batch"_a = nb::tuple(),
             "Lower Cholesky factors of correlation matrices, as [*batch, size, size].");

  // Its owner keeps the Domain objects alive, and with them the functions of their bounds.
  nb::class_<Parameters>(module, "_Parameters")
      .def(nb::init<Parameters::Declarations>())
      .def_prop_ro("size", &Parameters::size)
      .def("constrain",
           [](const Parameters& self, const Operand& point) {
             const auto [values, log_jacobian] = lifted(&Parameters::constrain)(self, point);
             return std::pair(values, log_jacobian);
           })
      .def(
          "unconstrain",
          [](const Parameters& self, const NamedOperands& given, DType dtype,
             DeviceArgument place) {
            Device& device = device_of(place);
            const stats::Values values = values_on(given, &device);
            const Unlocked unlocked;
            return self.unconstrain(values, dtype, device);
          },
          "values"_a, "dtype"_a, optional_argument("device"));
}

}  // namespace

void bind_stats(nb::module_ module) {
  bind_distributions(module);
  bind_parameters(module);
}

}  // namespace bk::python
