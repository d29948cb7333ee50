#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "src/core/tensor_data.hpp"

/// `grad` and `vmap` pass their function Wrappers around the real tensors, like JAX's tracers. Each
/// running transform is a Level. Where they nest, the innermost transform's Wrapper is on the
/// outside. A Stager is a Level too.
namespace bk::detail {

struct TapeNode;

/// A tensor whose `level` is not 0. It has no memory of its own.
struct Wrapper : TensorData {
  using TensorData::TensorData;

  bool is_taped() const { return node != nullptr; }
  bool is_staged() const { return value >= 0; }
  bool is_batched() const { return !is_taped() && !is_staged(); }

  /// Under `vmap`, this has the batch as a further first axis.
  Tensor inner;
  std::shared_ptr<TapeNode> node;
  int output = 0;  ///< Which of the node's results this is.
  int value = -1;  ///< If it is staged, its number in the recording.
};

inline const Wrapper& wrapper_of(const Tensor& x) {
  return static_cast<const Wrapper&>(data_of(x));
}

/// One call of a transform, on this thread.
class Level {
 public:
  /// `vmap` gives its batch size.
  explicit Level(std::optional<std::int64_t> batch = {}, bool forward_mode = false);
  Level(const Level&) = delete;
  Level& operator=(const Level&) = delete;
  ~Level();

  /// This thread's innermost running transform, or null.
  static const Level* innermost();

  const std::uint64_t id;
  const std::optional<std::int64_t> batch_size;
  const bool is_forward_mode;  ///< Whether it is the tape of a `jvp`.
  const Level* const outer;
};

/// 0 for a tensor that is absent or no wrapper.
inline std::uint64_t level_of(const Tensor& x) { return x.has_value() ? data_of(x).level : 0; }

/// This thread's running transform with that id, or null.
const Level* find_level(std::uint64_t id);

/// Throws a TraceError that names `op` if `x` is a wrapper whose level is not one of this thread's.
void check_level(std::string_view op, const Tensor& x);

Tensor wrap_batched(std::uint64_t level, const Tensor& inner);
Tensor wrap_taped(std::uint64_t level, const Tensor& inner, std::shared_ptr<TapeNode> node,
                  int output = 0);
Tensor wrap_staged(std::uint64_t level, const Tensor& example, int value);

/// `x` with the wrappers of `grad` taken off. If what is left has no values, that is a TraceError.
const Tensor& readable(std::string_view op, const Tensor& x);

}  // namespace bk::detail
