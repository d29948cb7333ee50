// compile, grad and vmap over flat lists of tensors. transforms.py takes Python's values apart.

#include <sstream>

#include "calls.hpp"

namespace bk::python {
namespace {

/// A reference that any thread may drop.
std::shared_ptr<PyObject> shared(nb::object object) {
  return {object.release().ptr(),
          [](PyObject* unused) { with_interpreter([&] { Py_DECREF(unused); }); }};
}

/// Calls a member of `traces`. `function` gives the form of its result, and the tensors in it.
template <class Member>
auto with_tracer(const detail::Traces& traces, Member member, const std::vector<Operand>& operands,
                 nb::handle function) {
  OperandConverter site;
  site.note(operands);
  detail::Leaves arguments{site.take(operands), {}};
  const auto tracer = [&](const Tensor* stand_ins, detail::Leaves& results) {
    return with_interpreter([&] {
      auto [form, tensors] = nb::cast<std::pair<nb::object, Tensors>>(
          function(Tensors(stand_ins, stand_ins + operands.size())));
      results.tensors = std::move(tensors);
      return shared(std::move(form));
    });
  };
  const Unlocked unlocked;
  return (traces.*member)(arguments, std::cref(tracer));
}

std::pair<nb::object, Tensors> run_traces(const detail::Traces& traces,
                                          const std::vector<Operand>& operands,
                                          nb::handle function) {
  detail::Traces::Outcome outcome = with_tracer(traces, &detail::Traces::run, operands, function);
  return {nb::borrow(static_cast<const PyObject*>(outcome.form.get())), std::move(outcome.tensors)};
}

void bind_report(nb::module_& module) {
  nb::class_<CompileReport>(module, "CompileReport",
                            "What one call of a compiled function does. Print it for the listing.")
      .def_ro("launches", &CompileReport::launches, "A loop or a branch counts as one.")
      .def_ro("kernels", &CompileReport::kernels, "The launches that are fused kernels.")
      .def_ro("result_bytes", &CompileReport::result_bytes, "Allocated by each call.")
      .def_ro("workspace_bytes", &CompileReport::workspace_bytes,
              "Kept between calls, for intermediate values.")
      .def_ro("moved_bytes", &CompileReport::moved_bytes, "Read and written by the launches.")
      .def_ro("listing", &CompileReport::listing, "For people to read. Its form may change.")
      .def_ro("traces", &CompileReport::traces,
              "Made so far for arguments that differ from these only in their tensors.")
      .def_ro("executors", &CompileReport::executors, "What runs each launch.")
      .def_ro("fallbacks", &CompileReport::fallbacks,
              "Why any work runs more slowly than it might.")
      .def("__repr__", [](const CompileReport& report) {
        std::ostringstream text;
        text << report;
        return text.str();
      });
}

/// A Tape or a Linearization.
template <class Record>
nb::class_<Record> bind_record(nb::module_& module, const char* name) {
  return nb::class_<Record>(module, name)
      .def("__init__",
           [](Record* self, const char* transform, const std::vector<Operand>& arguments,
              nb::handle function) {
             call_converted(
                 [&](const Tensors& tensors) {
                   return new (self) Record(transform, tensors, flat_function(function));
                 },
                 Work::any, arguments);
           })
      .def("results", &Record::results)
      .def("jacobians", lifted(&Record::jacobians));
}

/// A loop's body keeps `forward` and `backward` beyond this call.
Tensors call_custom(const std::vector<Operand>& arguments, nb::handle function, nb::object forward,
                    nb::object backward) {
  const detail::FlatForward flat_forward = [kept = shared(std::move(forward))](const Tensors& x) {
    return with_interpreter(
        [&] { return nb::cast<std::pair<Tensors, Tensors>>(nb::handle(kept.get())(x)); });
  };
  const detail::FlatBackward flat_backward = [kept = shared(std::move(backward))](
                                                 const Tensors& x, const Tensors& residuals,
                                                 const Tensors& g) {
    return with_interpreter([&] {
      Tensors gradients;
      for (const nb::handle gradient : nb::handle(kept.get())(x, residuals, g))
        gradients.push_back(tensor_of(gradient, &x[gradients.size()].device()));
      return gradients;
    });
  };
  return call_converted(detail::call_custom_with_residuals, Work::any, arguments,
                        flat_function(function), flat_forward, flat_backward);
}

}  // namespace

detail::FlatFunction flat_function(nb::handle function) {
  return [function](const Tensors& arguments) {
    return with_interpreter([&] { return nb::cast<Tensors>(function(arguments)); });
  };
}

void bind_transforms(nb::module_& module) {
  module.def("_is_within_transform", detail::is_within_transform);
  bind_report(module);
  nb::class_<detail::Traces>(module, "_Traces")
      .def(nb::init<>())
      .def("run", run_traces)
      .def("report", [](const detail::Traces& traces, const std::vector<Operand>& operands,
                        nb::handle function) {
        return with_tracer(traces, &detail::Traces::report, operands, function);
      });
  bind_record<detail::Tape>(module, "_Tape")
      .def("pull", lifted(&detail::Tape::pull))
      .def(
          "pull_loss", [](detail::Tape& self) { return std::move(self).pull_loss(); },
          nb::call_guard<Unlocked>());
  bind_record<detail::Linearization>(module, "_Linearization")
      .def("push", lifted(&detail::Linearization::push));
  module.def("_custom_vjp", call_custom);
  module.def(
      "_map_over", [](const std::vector<std::vector<Operand>>& arguments,
                      std::vector<std::optional<int>> in_axes, int out_axis, nb::handle function) {
        OperandConverter site;
        std::vector<Tensors> converted;
        for (const auto& argument : arguments) site.note(argument);
        for (const auto& argument : arguments) converted.push_back(site.take(argument));
        const Unlocked unlocked;
        return detail::map_over(converted, {std::move(in_axes), out_axis}, flat_function(function));
      });
}

}  // namespace bk::python
