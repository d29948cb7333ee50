#pragma once

#include <optional>
#include <set>
#include <vector>

#include "src/transform/inlining.hpp"

/// Fusion through `concat`, `pad`, `roll` and the like. Their result is written in pieces, so no
/// one formula gives it. A reader's domain is therefore cut into boxes, in each of which it reads
/// one piece, and that piece is folded into it as an elementwise step would be.
namespace bk::detail {

/// For each axis of a domain, the coordinates before which it is cut.
using Cuts = std::vector<std::set<std::int64_t>>;

/// The pieces of an assembled slot, each of which is a box of it.
class Pieces {
 public:
  /// Absent if they overlap, skip elements, or are too many.
  static std::optional<Pieces> of(const Graph& graph, int slot);

  /// Adds the cuts after which `read` stays within one piece in each box of `domain`. False if it
  /// does not move along the slot's own axes, one step at a time.
  bool add_cuts(const Shape& domain, const Layout& read, Cuts& cuts) const;
  /// The term of the one piece that `read` stays within.
  Term term_for(const Shape& domain, const Layout& read) const;

 private:
  struct Piece {
    const StepNode* node;
    Shape start;
  };

  explicit Pieces(const Shape& shape) : shape_(shape), strides_(contiguous_strides(shape)) {}

  Shape coordinates(std::int64_t address) const;
  /// The slot's axis with this stride, or -1.
  int axis_of(std::int64_t stride) const;

  Shape shape_;
  Strides strides_;
  std::vector<Piece> pieces_;
};

std::int64_t box_count(const Cuts& cuts);

/// A root that stores, as one root for each box.
std::vector<Root> split_root(const Root& root, const Cuts& cuts);

}  // namespace bk::detail
