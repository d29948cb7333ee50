#include "src/core/call.hpp"

#include "src/core/graph.hpp"
#include "src/core/host_fallback.hpp"

namespace bk::detail {
namespace {

bool run_now(const Call& call, std::span<Tensor> results) {
  const std::unique_ptr<plugin::Work> work = prepare_call(call);
  if (!work) return false;
  // On the stack for the usual few, since allocating would show in the time of a small call.
  std::array<void*, 8> few;
  const std::size_t count = call.operands.size() + results.size();
  std::vector<void*> many;
  if (count > few.size()) many.resize(count);
  const std::span buffers(many.empty() ? few.data() : many.data(), count);
  auto next = buffers.begin();
  for (const Tensor& x : call.operands) *next++ = data_of(x).first();
  for (std::size_t i = 0; i < results.size(); ++i) {
    results[i] = allocate_tensor(call.results[i].shape, call.results[i].dtype, call.device());
    *next++ = data_of(results[i]).memory;
  }
  work->launch({.buffers = buffers});
  return true;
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
  return traced ? active_graph()->record(call, results) : run_now(call, results);
}

}  // namespace bk::detail
