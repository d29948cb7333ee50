#include "src/core/transform_levels.hpp"

#include <atomic>
#include <utility>

#include "src/core/fail.hpp"
#include "src/core/graph.hpp"

namespace bk::detail {
namespace {

std::atomic<std::uint64_t> last_id = 0;
thread_local const Level* latest = nullptr;

std::shared_ptr<Wrapper> make_wrapper(std::uint64_t level, const Tensor& inner) {
  const TensorData& data = data_of(inner);
  auto wrapper = std::make_shared<Wrapper>(data.dtype, data.device);
  wrapper->weak = data.weak;
  wrapper->size = data.size;
  wrapper->shape = data.shape;
  wrapper->layout = data.layout;
  wrapper->level = level;
  wrapper->inner = inner;
  return wrapper;
}

}  // namespace

Level::Level(std::optional<std::int64_t> batch, bool forward_mode)
    : id(++last_id),
      batch_size(batch),
      is_forward_mode(forward_mode),
      outer(std::exchange(latest, this)) {}

Level::~Level() { latest = outer; }

const Level* Level::innermost() { return latest; }

const Level* find_level(std::uint64_t id) {
  const Level* level = latest;
  while (level != nullptr && level->id > id) level = level->outer;
  return level != nullptr && level->id == id ? level : nullptr;
}

void check_level(std::string_view op, const Tensor& x) {
  if (level_of(x) == 0 || find_level(level_of(x)) != nullptr) return;
  fail<TraceError>(
      "{}: the {} belongs to a call of {} that has ended, or is on another thread. Return it from "
      "the function instead",
      op, describe(x),
      wrapper_of(x).is_batched() ? "vmap"
      : wrapper_of(x).is_taped() ? "grad"
                                 : "a loop's or a branch's function");
}

Tensor wrap_batched(std::uint64_t level, const Tensor& inner) {
  auto wrapper = make_wrapper(level, inner);
  wrapper->shape.erase(0);
  wrapper->layout.strides.erase(0);
  wrapper->size = element_count(wrapper->shape);
  return TensorAccess::wrap(std::move(wrapper));
}

Tensor wrap_taped(std::uint64_t level, const Tensor& inner, std::shared_ptr<TapeNode> node,
                  int output) {
  auto wrapper = make_wrapper(level, inner);
  wrapper->node = std::move(node);
  wrapper->output = output;
  return TensorAccess::wrap(std::move(wrapper));
}

Tensor wrap_staged(std::uint64_t level, const Tensor& example, int value) {
  auto wrapper = make_wrapper(level, example);
  wrapper->value = value;
  return TensorAccess::wrap(std::move(wrapper));
}

const Tensor& readable(std::string_view op, const Tensor& x) {
  const Tensor* bare = &x;
  for (; level_of(*bare) != 0 && wrapper_of(*bare).is_taped(); bare = &wrapper_of(*bare).inner)
    check_level(op, *bare);
  require_concrete(op, *bare);
  return *bare;
}

}  // namespace bk::detail
