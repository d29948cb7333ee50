#include "src/core/tape.hpp"

#include <utility>

namespace bk::detail {

TapeNode::TapeNode() {
  thread_local std::uint64_t last = 0;
  order = ++last;
}

// Destroying a long chain recursively would overflow the stack, so the outermost destructor queues
// what the others hold, and frees it in a loop.
TapeNode::~TapeNode() {
  using Remains = std::pair<decltype(edges), decltype(joint_vjp_rule)>;
  thread_local std::vector<Remains>* dying = nullptr;
  if (edges.empty()) return;
  if (dying != nullptr) {
    dying->emplace_back(std::move(edges), std::move(joint_vjp_rule));
    return;
  }
  std::vector<Remains> queue;
  dying = &queue;
  edges.clear();
  joint_vjp_rule = nullptr;
  while (!queue.empty()) {
    const Remains remains = std::move(queue.back());
    queue.pop_back();
  }
  dying = nullptr;
}

}  // namespace bk::detail
