#pragma once

#include <map>
#include <set>

#include "generator/addresses.hpp"

namespace bk::cuda {

/// Writes what a pass does at one step of a space, whose offsets have been written: its loads,
/// values, terms of accumulators, and stores.
class Body {
 public:
  using Section = LoopNest::Section;

  Body(const LoopNest& nest, const Variant& variant, Addresses& addresses, CodeBuffer& listing);

  /// Values are numbered in order of use, so that equivalent kernels have the same text and share a
  /// build.
  std::string name_of(plugin::ValueId id);
  /// The structure that holds the accumulators of a section's reductions.
  std::string accumulators_of(const Section& section) const;
  bool checks_indices() const { return checks_indices_; }

  /// A compiler moves no load above a store that might overwrite it, or above a branch. So loads
  /// are fetched ahead, into arrays of so many `steps` that the counter `u` walks.
  void declare_fetched(const Section& section, int steps);
  /// Emits the fetches of the transposed loads, or else of all the others.
  void write_fetches(const Section& section, bool transposed = false);
  std::string fetched_pack(int access) const;

  /// With `fetched`, it reads the arrays at `u`, and the tiles at `x` and `row`.
  void write_step(const Section& section, bool fetched);

  /// The parts of `write_step`, for a step that has loops within it.
  void open_elements(int space, bool fetched);
  void write_values(const Section& section, bool fetched);
  void close_elements(int space, const std::vector<plugin::Sink>& stores);

 private:
  bool is_loaded(int access, int space) const;
  bool is_transposed(int access) const;
  /// Whether it is a load that is fetched element by element, and not as a vector `Pack`.
  bool is_fetched(plugin::ValueId id, int space) const;
  std::string fetched_value(plugin::ValueId id, int space);
  std::string condition(const plugin::Sink& sink, int space);
  std::string definition(plugin::ValueId id, int space, bool fetched);

  const LoopNest& nest_;
  const plugin::Kernel& kernel_;
  const Variant& variant_;
  Addresses& addresses_;
  CodeBuffer& out_;
  std::map<plugin::ValueId, std::size_t> value_numbers_;
  std::set<plugin::ValueId> rounded_;
  bool checks_indices_ = false;
};

}  // namespace bk::cuda
