#pragma once

#include <tuple>

#include "bk/detail/inspect.hpp"
#include "casters.hpp"
#include "interpreter.hpp"

/// How a Python call becomes a call of the library.
namespace bk::python {

using namespace nb::literals;
using std::int64_t;
using In = const Tensor&;
using Tensors = std::vector<Tensor>;

/// Null for any other object.
const Tensor* as_tensor(nb::handle object);
/// Python's own numbers become scalars, None an absent tensor, and an array or list a copy on
/// `device`.
Tensor tensor_of(nb::handle object, Device* device = nullptr);
bool is_sparse(nb::handle object);
/// One of ours, or a copy of one of SciPy's.
SparseMatrix sparse_of(nb::handle object, Device* device = nullptr);
Shape shape_from(const Sizes& sizes);
Device& device_of(DeviceArgument place);
/// That of a Backend, or else the default one.
DType precision_of(DeviceArgument place);

/// Work on fewer elements takes less time than handing the interpreter to another thread.
inline bool is_large(int64_t elements) { return elements > 512; }

/// `function(x)` while other threads run. They may assign to the object that holds `x`, so it is
/// given a handle of its own.
template <class Function>
Tensor unlocked_on(In x, const Function& function) {
  const Tensor own = x;  // NOLINT(performance-unnecessary-copy-initialization)
  const Unlocked unlocked;
  return function(own);
}

/// Converts the operands of one call, onto the device of its backend or of its first tensor.
class OperandConverter {
 public:
  template <class T>
  void note(const T& /*other*/) {}
  void note(const Backend& backend) {
    device_ = &backend.device();
    settled_ = true;
  }
  void note(const Operand& operand) {
    // A 0-d tensor may be a number that is on no device, so any other comes first.
    const Tensor* x = settled_ ? nullptr : as_tensor(operand.object);
    if (x != nullptr && !detail::is_weak(*x)) {
      settled_ = x->ndim() > 0;
      if (settled_ || device_ == nullptr) device_ = &x->device();
    }
  }
  void note(const std::vector<Operand>& list) {
    for (const Operand& operand : list) note(operand);
  }

  template <class T>
  const T& take(const T& other) {
    return other;  // NOLINT(bugprone-return-const-ref-from-parameter): It outlasts the call.
  }
  Tensor take(const Operand& operand) {
    Tensor x = tensor_of(operand.object, device_);
    if (x.has_value()) elements_ += x.size();
    return x;
  }
  Tensors take(const std::vector<Operand>& list) {
    Tensors tensors;
    for (const Operand& operand : list) tensors.push_back(take(operand));
    return tensors;
  }
  Shape take(const Sizes& sizes) { return shape_from(sizes); }
  Device& take(DeviceArgument place) { return device_of(place); }

  int64_t elements() const { return elements_; }

 private:
  Device* device_ = nullptr;
  bool settled_ = false;
  int64_t elements_ = 0;
};

template <class T>
struct Given {
  using Type = const std::remove_cvref_t<T>&;
};
template <>
struct Given<In> {
  using Type = const Operand&;
};
template <>
struct Given<const Tensors&> {
  using Type = const std::vector<Operand>&;
};
template <>
struct Given<const Shape&> {
  using Type = const Sizes&;
};
template <>
struct Given<Device&> {
  using Type = DeviceArgument;
};

/// Whether an op's work is bounded by the size of its operands, so that small ones are quick.
enum class Work : std::uint8_t { like_operands, any };

template <class Function, class... Args>
auto call_converted(const Function& function, Work work, const Args&... args) {
  OperandConverter site;
  (site.note(args), ...);
  const std::tuple<decltype(site.take(args))...> converted{site.take(args)...};
  const Unlocked unlocked(work == Work::any || is_large(site.elements()));
  return std::apply(function, converted);
}

/// The function as Python calls it.
template <class Result, class... Args>
auto lifted(Result (*function)(Args...), Work work = Work::any) {
  return [function, work](typename Given<Args>::Type... args) -> Result {
    return call_converted(function, work, args...);
  };
}

template <class Result, class Class, class... Args>
auto lifted(Result (Class::*method)(Args...) const, Work work = Work::any) {
  return [method, work](const Class& self, typename Given<Args>::Type... args) -> Result {
    return call_converted(method, work, self, args...);
  };
}

template <class Function>
auto quick(Function function) {
  return lifted(function, Work::like_operands);
}

/// What `__reduce__` gives for an object that a function of one of the package's modules makes
/// again.
template <class... Args>
nb::tuple by_call(const char* module, const char* function, const Args&... args) {
  return nb::make_tuple(
      nb::module_::import_((std::string("bktensor.") + module).c_str()).attr(function),
      nb::make_tuple(args...));
}

/// A keyword whose default is None.
inline auto optional_argument(const char* name) { return nb::arg(name) = nb::none(); }

template <class... Args>
using Progress = std::optional<nb::typed<nb::callable, nb::object(Args...)>>;

/// Within work that has released the interpreter: throws if Ctrl-C was pressed.
void check_signals();

/// The same, and then it tells `progress`.
template <class Callback, class... Args>
void report_progress(const std::optional<Callback>& progress, const Args&... args) {
  check_signals();
  if (progress) with_interpreter([&] { (*progress)(args...); });
}

/// Issues each message as a Python warning, after the name of the function that it comes from.
inline void warn_each(PyObject* category, const char* function,
                      const std::vector<std::string>& messages) {
  for (const std::string& message : messages) {
    if (PyErr_WarnFormat(category, 1, "%s: %s", function, message.c_str()) != 0)
      throw nb::python_error();
  }
}

Tensor product_of(const Operand& a, const Operand& b, Device* device = nullptr);
/// The same values in memory of their own.
inline Tensor duplicate(In x) { return where(true, x, x); }
Tensor indexed(In x, nb::handle index);
/// `x` with `values` set, or added, at `x[index]`.
Tensor updated(In x, nb::handle index, const Operand& values, bool adds);
/// `x = updated(x, index, values)`, in the memory of `x` where that can be. It keeps the
/// interpreter.
void assign(Tensor& x, nb::handle index, const Operand& values);
/// `function` must outlast the result, which any thread may call.
std::function<Tensor(In)> tensor_function(nb::handle function);
/// `function` must outlast the result, which may be called without the interpreter.
detail::FlatFunction flat_function(nb::handle function);
/// From a name, a tuple of a name and its parameters, or a number, as in SciPy.
signal::Window window_called(nb::handle given);
/// From a slice, or a tuple of them.
std::vector<Slice> slices_of(nb::handle index);

void bind_tensor(nb::class_<Tensor>& tensor);
void bind_methods(nb::class_<Tensor>& tensor);
void bind_exchange(nb::module_& module, nb::class_<Tensor>& tensor);
void bind_sparse(nb::module_& module);
void bind_elementwise(nb::module_& module);
void bind_ops(nb::module_& module);
void bind_search(nb::module_& module);
void bind_linalg(nb::module_ module);
void bind_fft(nb::module_ module);
void bind_signal(nb::module_ module);
void bind_backend(nb::module_& module);
void bind_transforms(nb::module_& module);
void bind_control(nb::module_& module);
void bind_model(nb::module_& module);
void bind_table(nb::module_& module);
void bind_mcmc(nb::module_ module);
void bind_mixed_models(nb::module_ module);
void bind_optimize(nb::module_ module);
void bind_stats(nb::module_ module);
void bind_workloads(nb::module_ module);
void bind_imaging(nb::module_& module);
void bind_detection(nb::module_& module);

}  // namespace bk::python
