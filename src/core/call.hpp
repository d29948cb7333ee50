#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "bk/plugin/any_work.hpp"
#include "src/core/tensor_data.hpp"

/// A Call is an operation that a device does as a whole, such as a matrix product or an FFT, like
/// XLA's custom call. Everything else is a Step, which becomes part of a Kernel.
namespace bk::detail {

/// The description of a call's work, of any type that has a `name` and compares with `==`.
class CallDescription {
 public:
  /// Refers to `description`, so that an eager call copies nothing.
  template <class Kind>
  explicit CallDescription(const Kind& description)
      : work_(description), equal_(equal_as<Kind>), copy_(copy_as<Kind>) {}

  const plugin::AnyWork& work() const { return work_; }
  /// A copy that owns the description, for a graph to keep.
  CallDescription copy() const { return copy_(work_); }

  bool operator==(const CallDescription& other) const { return equal_(work_, other.work_); }

 private:
  template <class Kind>
  static bool equal_as(const plugin::AnyWork& own, const plugin::AnyWork& other) {
    return other.as<Kind>() != nullptr && *own.as<Kind>() == *other.as<Kind>();
  }

  template <class Kind>
  static CallDescription copy_as(const plugin::AnyWork& work) {
    const auto owned = std::make_shared<const Kind>(*work.as<Kind>());
    CallDescription copied(*owned);
    copied.owner_ = owned;
    return copied;
  }

  plugin::AnyWork work_;
  bool (*equal_)(const plugin::AnyWork&, const plugin::AnyWork&);
  CallDescription (*copy_)(const plugin::AnyWork&);
  std::shared_ptr<const void> owner_;
};

/// What happens to a call that its device declines.
enum class Fallback : std::uint8_t {
  kernels,  ///< `submit` returns false, and the op computes its result with Steps.
  host,     ///< The reference backend does it, on copies. The operands must be row-major.
};

/// The shape and dtype of a result, which is row-major and not empty.
struct ResultType {
  Shape shape;
  DType dtype;
};

struct Call {
  std::string_view op;  ///< For errors and the report. It has static storage.
  CallDescription description;
  Fallback fallback;
  /// At least one, all with memory on one device, in the layouts that the description gives.
  std::span<const Tensor> operands;
  std::span<const ResultType> results;

  Device& device() const { return *data_of(operands[0]).device; }
};

/// Runs the call, or records it if this thread is tracing, and sets a tensor for each result. False
/// if the op must fall back to kernels. Exported for the tests.
BK_API bool submit(const Call& call, std::span<Tensor> results);

/// A call with one result, which is absent if the op must fall back to kernels.
template <class Kind>
Tensor submit_call(std::string_view op, const Kind& description, Fallback fallback,
                   std::span<const Tensor> operands, const ResultType& type) {
  Tensor result;
  submit({op, CallDescription(description), fallback, operands, {&type, 1}}, {&result, 1});
  return result;
}

template <class Kind>
Tensor submit_call(std::string_view op, const Kind& description, Fallback fallback,
                   std::initializer_list<Tensor> operands, const ResultType& type) {
  return submit_call(op, description, fallback, std::span(operands), type);
}

/// Prepares the call on its device, or on the host if the device declines. Null if the op must fall
/// back to kernels.
std::unique_ptr<plugin::Work> prepare_call(const Call& call);

}  // namespace bk::detail
