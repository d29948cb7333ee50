// Loops, branches and checkpoints over flat lists of tensors. _control.py takes values apart.

#include "calls.hpp"

namespace bk::python {
namespace {

using Operands = std::vector<Operand>;
using MaybeCount = std::optional<int64_t>;

detail::PartName part_name(nb::handle function) {
  return [function](std::size_t part) {
    return with_interpreter([&] { return nb::cast<std::string>(function(part)); });
  };
}

/// Python handles signals on a thread of its own, so the library's threads leave it alone.
void check_interrupt() {
  if (PyGILState_GetThisThreadState() != nullptr) check_signals();
}

}  // namespace

void bind_control(nb::module_& module) {
  detail::set_interrupt_check(check_interrupt);
  module.def(
      "_scan",
      [](const Operands& state, const Operands& inputs, nb::handle body, MaybeCount length,
         bool reverse, bool checkpoint, nb::handle name) {
        return call_converted(detail::call_scan, Work::any, state, inputs, flat_function(body),
                              ScanOptions{length, reverse, checkpoint}, part_name(name));
      },
      "state"_a, "inputs"_a, "body"_a, "length"_a.none(), "reverse"_a, "checkpoint"_a, "name"_a);
  module.def(
      "_fori_loop",
      [](const Operand& lower, const Operand& upper, const Operands& state, nb::handle body,
         MaybeCount max_steps, bool checkpoint, nb::handle name) {
        return call_converted(detail::call_fori_loop, Work::any, lower, upper, state,
                              flat_function(body), LoopOptions{max_steps, checkpoint},
                              part_name(name));
      },
      "lower"_a, "upper"_a, "state"_a, "body"_a, "max_steps"_a.none(), "checkpoint"_a, "name"_a);
  module.def(
      "_while_loop",
      [](const Operands& state, nb::handle test, nb::handle body, MaybeCount max_steps,
         bool checkpoint, nb::handle name) {
        return call_converted(detail::call_while_loop, Work::any, state, flat_function(test),
                              flat_function(body), LoopOptions{max_steps, checkpoint},
                              part_name(name));
      },
      "state"_a, "test"_a, "body"_a, "max_steps"_a.none(), "checkpoint"_a, "name"_a);
  module.def("_cond", [](const Operand& predicate, const Operands& operands, nb::handle if_true,
                         nb::handle if_false, nb::handle name) {
    return call_converted(detail::call_cond, Work::any, predicate, operands, flat_function(if_true),
                          flat_function(if_false), part_name(name));
  });
  module.def("_checkpoint", [](const Operands& arguments, nb::handle function) {
    return call_converted(detail::call_checkpoint, Work::any, arguments, flat_function(function));
  });
}

}  // namespace bk::python
