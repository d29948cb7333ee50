// compile, grad and vmap over flat lists of tensors. transforms.py takes Python's values apart.

#include "calls.hpp"

namespace bk::python {
namespace {

/// `function` must outlast the result, which may be called without the interpreter.
detail::FlatFunction flat_function(nb::handle function) {
  return [function](const Tensors& arguments) {
    return with_interpreter([&] { return nb::cast<Tensors>(function(arguments)); });
  };
}

/// `function` gives the form of its result, and the tensors in it.
std::pair<nb::object, Tensors> run_traces(const detail::Traces& traces,
                                          const std::vector<Operand>& operands,
                                          nb::handle function) {
  OperandConverter site;
  site.note(operands);
  detail::Leaves arguments{site.take(operands), {}};
  const auto tracer = [&](const Tensor* stand_ins, detail::Leaves& results) {
    return with_interpreter([&] {
      auto [form, tensors] = nb::cast<std::pair<nb::object, Tensors>>(
          function(Tensors(stand_ins, stand_ins + operands.size())));
      results.tensors = std::move(tensors);
      return std::shared_ptr<const void>(form.release().ptr(), [](PyObject* unused) {
        with_interpreter([&] { Py_DECREF(unused); });
      });
    });
  };
  detail::Traces::Outcome outcome = [&] {
    const Unlocked unlocked;
    return traces.run(arguments, std::cref(tracer));
  }();
  return {nb::borrow(static_cast<const PyObject*>(outcome.form.get())), std::move(outcome.tensors)};
}

}  // namespace

void bind_transforms(nb::module_& module) {
  module.def("_is_within_transform", detail::is_within_transform);
  nb::class_<detail::Traces>(module, "_Traces").def(nb::init<>()).def("run", run_traces);
  nb::class_<detail::Tape>(module, "_Tape")
      .def("__init__",
           [](detail::Tape* self, const char* transform, const std::vector<Operand>& arguments,
              nb::handle function) {
             call_converted(
                 [&](const Tensors& tensors) {
                   return new (self) detail::Tape(transform, tensors, flat_function(function));
                 },
                 Work::any, arguments);
           })
      .def("results", &detail::Tape::results)
      .def("pull", lifted(&detail::Tape::pull))
      .def(
          "pull_loss", [](detail::Tape& self) { return std::move(self).pull_loss(); },
          nb::call_guard<Unlocked>())
      .def("jacobians", lifted(&detail::Tape::jacobians));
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
