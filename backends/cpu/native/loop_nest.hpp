#pragma once

#include <functional>
#include <map>
#include <set>

#include "accumulator.hpp"
#include "integer_widths.hpp"
#include "lowering.hpp"
#include "memory.hpp"
#include "operations.hpp"

namespace bk::cpu::native {

/// An entry of one of the lists that an Entry is passed.
Val parameter(IrBuilder& ir, const char* list, int64_t number, Type type);

/// Writes a Plan's loops, and computes each value in the outermost one that fixes all its axes.
class LoopNest {
 public:
  using Body = std::function<void()>;
  using Roots = std::vector<ValueId>;

  /// `shared_axis` is the one whose trips go from `%begin` to `%end`, or -1.
  LoopNest(const Plan& plan, IrBuilder& ir, Operations& operations, std::vector<Val> buffers,
           int shared_axis);

  const Lowerings& lowerings() const { return lowerings_; }
  /// The trip that an unrolled axis is on.
  int64_t trip(int axis) const { return scope_.trip[axis]; }

  Lanes lanes_of(AxisMask axes) const;
  int64_t stride_of(int access, AxisMask axes) const;
  /// The element offset of the first lane, without the index of a gather or scatter.
  Val address_of(int access);
  Elements elements_of(int access, AxisMask axes, const Val& further = {});
  /// Emits the loops over `axes` around `body`, and hoists each value that `roots` need as far out
  /// as it can go.
  void nest(AxisMask axes, const Roots& roots, const Body& body);
  /// Prefetches what the next trip of the loop around `row` will load from large buffers.
  void fetch_next_rows(AxisMask row);
  Val value_of(ValueId id) const;
  /// One lane of an index. Reloading it from memory is quicker than extracting it from a vector.
  Val index_in_lane(ValueId id, int number);
  void add_term(Accumulator& accumulator, const std::array<ValueId, 3>& term, AxisMask axes);
  Accumulator new_accumulator(plugin::Reducer reducer, DType type, AxisMask domain,
                              AxisMask reduced);

 private:
  /// The state at one point of the loop nest: the loops entered, their coordinates and
  /// active lanes, and the values computed so far.
  struct Scope {
    AxisMask entered = 0;
    std::array<Val, plugin::max_axes> position = {};
    std::array<int, plugin::max_axes> active = {};
    std::array<int64_t, plugin::max_axes> trip = {};  ///< Of an unrolled axis.
    std::vector<Val> values = {};
    std::set<ValueId> rows = {};  ///< The values whose row an earlier pass cached on the stack.
  };

  void loop(int axis, const Body& body);
  bool has(ValueId id) const;
  std::vector<ValueId> needed(const Roots& roots) const;
  bool is_due(ValueId id) const;
  void compute_ready(const Roots& roots);
  /// Whether a value is a position that rises from 0 along `axes`, which is one loop.
  bool counts_from_zero(ValueId id, AxisMask axes) const;
  Val through_row(ValueId id);
  Val compute(ValueId id);
  Val checked(const plugin::Value& value, const Val& index, const Val& size);
  Val in_fewer_bits(ValueId id, const Val& a, const Val& b, const Val& c);
  Val positions(const plugin::Value& value);
  Val read(ValueId id);
  /// Gives the lanes of an index by a store and loads, which take fewer instructions than
  /// extracting.
  std::function<Val(int)> lanes_through_memory(ValueId id);
  void reduce(const std::vector<ValueId>& ids);

  const Plan& plan_;
  const plugin::Kernel& kernel_;
  Lowerings lowerings_;
  IntegerWidths widths_;
  IrBuilder& ir_;
  Operations& operations_;
  int shared_axis_;
  Scope scope_;
  std::vector<Val> buffers_;
  std::map<ValueId, Val> row_memory_;
};

}  // namespace bk::cpu::native
