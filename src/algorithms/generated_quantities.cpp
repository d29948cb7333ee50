#include "src/algorithms/generated_quantities.hpp"

#include "bk/ops/elementwise.hpp"
#include "src/core/graph.hpp"

namespace bk::detail {

void GeneratedQuantities::prepare(const Tensor& position) {
  Graph graph;
  const Tensor kept = options_.keep(astype(graph.add_argument(position), dtype_));
  graph.end();
  program_.emplace(graph, std::span(&kept, 1));
  keys_per_draw_ = std::ssize(graph.hidden_arguments());
  if (keys_per_draw_ == 0) return;
  // The keys of the chains that other processes run are passed over.
  for (std::int64_t draw = -options_.first_chain * options_.draws;
       draw < options_.chains * options_.draws; ++draw) {
    for (const auto& next : graph.hidden_arguments()) {
      const auto key = next().item<std::int64_t>();
      if (draw >= 0) keys_.push_back(key);
    }
  }
}

Tensor GeneratedQuantities::operator()(const Tensor& position, std::int64_t draw) {
  if (const std::lock_guard lock(preparing_); !program_) prepare(position);
  std::vector<Tensor> arguments{position};
  for (std::int64_t i = 0; i < keys_per_draw_; ++i)
    arguments.emplace_back(keys_[draw * keys_per_draw_ + i]);
  return program_->replay(arguments)[0];
}

}  // namespace bk::detail
