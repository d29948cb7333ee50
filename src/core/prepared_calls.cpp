#include "src/core/prepared_calls.hpp"

namespace bk::detail {

std::shared_ptr<const plugin::Work> PreparedCalls::work_for(const Call& call) {
  std::size_t hash = 0;
  for (const Tensor& x : call.operands) hash = hash * 1000003U + static_cast<std::size_t>(x.size());
  for (auto [found, end] = entries_.equal_range(hash); found != end; ++found) {
    const Entry& entry = found->second;
    if (entry.device == &call.device() && entry.description == call.description) return entry.work;
  }
  return entries_.emplace(hash, Entry{&call.device(), call.description.copy(), prepare_call(call)})
      ->second.work;
}

}  // namespace bk::detail
