#pragma once

#include <functional>
#include <map>

#include "src/core/graph.hpp"

namespace bk::detail {

/// Gives out the keys of the random draws within one loop or branch, on this thread. The whole
/// construct takes one key from each stream that it draws from. A draw's own key mixes that with
/// its place in the body and the number of the step, so it is the same whether the body is called
/// for each step or traced once.
class DrawScope {
 public:
  DrawScope();
  DrawScope(const DrawScope&) = delete;
  DrawScope& operator=(const DrawScope&) = delete;
  ~DrawScope();

  /// Call this before each call of the body. `step` is an int64 scalar.
  void start(const Tensor& step);

  /// The key of the next draw from `stream`. `from_stream` takes one from the stream itself.
  static Tensor next_key(const std::shared_ptr<const void>& stream,
                         const std::function<Tensor()>& from_stream);

 private:
  /// A key is worked out afresh for each draw, since one from an earlier trace would be invalid.
  using KeyRecipe = std::function<Tensor()>;

  struct Stream {
    KeyRecipe key;
    std::int64_t draws = 0;
  };

  static KeyRecipe reserve(DrawScope* scope, const std::shared_ptr<const void>& stream,
                           const std::function<Tensor()>& from_stream);

  DrawScope* outer_;
  const Graph* graph_;  ///< The one that was being traced when it began.
  Tensor step_ = 0;
  std::map<std::shared_ptr<const void>, Stream> streams_;
};

}  // namespace bk::detail
