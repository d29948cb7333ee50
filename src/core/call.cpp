#include "src/core/call.hpp"

#include "src/core/graph.hpp"
#include "src/core/host_fallback.hpp"

namespace bk::detail {
namespace {

/// `buffers` has room for the operands and the results.
[[gnu::always_inline]] inline bool run_now(const Call& call, std::span<Tensor> results,
                                           Device& device, void** buffers) {
  const std::unique_ptr<plugin::Work> work = prepare_call(call);
  if (!work) return false;
  void** next = buffers;
  for (const Tensor& x : call.operands) *next++ = data_of(x).first();
  const ResultType* type = call.results.data();
  for (Tensor& result : results) {
    Tensor made = allocate_tensor(type->shape, type->dtype, device);
    *next++ = data_of(made).memory;
    result = std::move(made);
    ++type;
  }
  work->launch({.buffers = {buffers, next}});
  return true;
}

[[gnu::noinline]] bool run_with_many_buffers(const Call& call, std::span<Tensor> results) {
  std::vector<void*> buffers(call.operands.size() + results.size());
  return run_now(call, results, call.device(), buffers.data());
}

}  // namespace

std::unique_ptr<plugin::Work> prepare_call(const Call& call) {
  if (call.description.work().as<HostFunction>() != nullptr) return prepare_on_host(call);
  std::unique_ptr<plugin::Work> work = plugin::offer(call.device(), call.description.work());
  return work || call.fallback == Fallback::kernels ? std::move(work) : prepare_on_host(call);
}

bool submit(const Call& call, std::span<Tensor> results) {
  Device* const device = &call.device();
  bool traced = false;
  for (const Tensor& x : call.operands) {
    if (data_of(x).device != device) common_device(call.op, device, data_of(x).device);
    if (!data_of(x).is_traced()) continue;
    check_in_trace(call.op, x, active_graph());
    traced = true;
  }
  if (traced) return active_graph()->record(call, results);
  // On the stack for the usual few, since allocating would show in the time of a small call.
  std::array<void*, 8> few;
  if (call.operands.size() + results.size() > few.size())
    return run_with_many_buffers(call, results);
  return run_now(call, results, *device, few.data());
}

}  // namespace bk::detail
