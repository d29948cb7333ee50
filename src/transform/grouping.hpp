#pragma once

#include <optional>
#include <vector>

#include "src/transform/inlining.hpp"

/// The second stage of fusion. Roots that can share their outer loops become one kernel, within
/// which a value goes straight to its readers.
namespace bk::detail {

/// For each axis of one domain, an axis of another, or -1.
using AxisMap = Shape;

struct Member {
  const Root* root;
  /// The group's outer axis for each axis of the root's domain. The others are inner, or have
  /// size 1.
  AxisMap outer;
  bool forwarded = false;  ///< Whether another member reads its result.
};

struct Group {
  Shape outer;  ///< Extents. Every member has all of these axes.
  std::vector<Member> members;
};

/// The groups, in an order in which they can run.
std::vector<Group> group_roots(const Graph& graph, const std::vector<Root>& roots);

/// Maps each axis that the result of `producer` keeps to the axis of `domain` along which `layout`
/// reads it. Absent unless the read is of the whole result, at most transposed or broadcast.
std::optional<AxisMap> match_axes(const Step& producer, const Shape& domain, const Layout& layout);

/// Numbers a group's inner axes after its outer ones. Inner axes of different members that have
/// equal extents get the same number, and so can share a loop. The exception is one that steps
/// through a box of a result by rows: another box may need its vectors along an axis of that
/// extent.
class InnerAxes {
 public:
  explicit InnerAxes(const Shape& outer)
      : extents_(outer.begin(), outer.end()), by_rows_(extents_.size()), first_(outer.size()) {}

  /// The kernel's axis for each of the member's own that is longer than 1.
  AxisMap place(const Member& member);

  const std::vector<std::int64_t>& extents() const { return extents_; }

 private:
  std::vector<std::int64_t> extents_;
  std::vector<bool> by_rows_;
  int first_;
};

}  // namespace bk::detail
