// Each rule of a Kernel is broken in turn, and the verifier must name it.

#include "bk/plugin/verify.hpp"
#include "tests/support.hpp"

namespace bk::test {
namespace {

using plugin::Op;
using plugin::Reducer;
using plugin::SinkKind;
constexpr plugin::ValueId none = plugin::no_value;

/// For an x of [4, 8], it stores x / sum(x, 1), and reduces x along its columns.
plugin::Kernel well_formed() {
  return {.rank = 2,
          .outer = 0b01,
          .buffers = {float32, float32, float32},
          .accesses = {{0, 0b11}, {1, 0b11}, {2, 0b10}},
          .values = {{.op = Op::load, .axes = 0b11, .access = 0},
                     {.op = Op::reduce, .operands = {0, none, none}, .axes = 0b01, .reduced = 0b10},
                     {.op = Op::divide, .operands = {0, 1, none}, .axes = 0b11}},
          .sinks = {{.access = 1, .domain = 0b11, .value = 2},
                    {.kind = SinkKind::reduce, .access = 2, .domain = 0b11, .value = 0}},
          .fixed_sizes = {4, 8, 0, 0, 0, 8, 1, 0, 0, 0, 8, 1, 0, 0, 8, 0, 1}};
}

#define EXPECT_REFUSED(change, text)           \
  {                                            \
    plugin::Kernel k = well_formed();          \
    change;                                    \
    EXPECT_ERROR(ValueError, verify(k), text); \
  }

TEST(KernelVerifier, AcceptsAWellFormedKernel) { EXPECT_NO_THROW(verify(well_formed())); }

TEST(KernelVerifier, RefusesWhatDoesNotExist) {
  EXPECT_REFUSED(k.rank = 33, "malformed: its rank");
  EXPECT_REFUSED(k.outer = 0b100, "an axis beyond the rank");
  EXPECT_REFUSED(k.sinks.clear(), "it has no sink");
  EXPECT_REFUSED(k.accesses[1].buffer = 3, "at access 1: its buffer does not exist");
  EXPECT_REFUSED(k.accesses[0].buffer = -1, "at value 0: its access has no buffer");
  EXPECT_REFUSED(k.values[0].access = 3, "at value 0: its access does not exist");
  EXPECT_REFUSED(k.values[0].part = 1, "no such part");
  EXPECT_REFUSED(k.values.push_back({.op = Op::argument, .argument = 0}), "its scalar does not");
  EXPECT_REFUSED(k.sinks[1].value = 3, "at sink 1: its value does not exist");
}

TEST(KernelVerifier, RefusesMalformedValues) {
  EXPECT_REFUSED(k.values[2].operands[1] = 2, "at value 2: an operand does not come before it");
  EXPECT_REFUSED(k.values[2].op = Op::exp, "the wrong number of operands");
  EXPECT_REFUSED(k.values[2].axes = 0b01, "its axes are not those");
  EXPECT_REFUSED(k.values[1].reduced = 0b11, "over inner axes alone");
  EXPECT_REFUSED(k.values[0].type = float16, "no compute type");
  EXPECT_REFUSED(k.buffers[0] = float64, "at value 0: its type does not follow");
  EXPECT_REFUSED(k.values[2].op = Op::less, "at value 2: its type does not follow");
  EXPECT_REFUSED(k.values[2].op = Op::bit_and, "not defined on that type");
  EXPECT_REFUSED(k.values.push_back({.op = Op::select, .operands = {0, 0, 0}, .axes = 0b11}),
                 "its condition is not bool");
}

TEST(KernelVerifier, RefusesMalformedSinks) {
  EXPECT_REFUSED(k.sinks[0].domain = 0b10, "at sink 0: its domain lacks an outer axis");
  EXPECT_REFUSED(k.sinks[0].domain = 0b01, "its address varies outside its domain");
  EXPECT_REFUSED(k.sinks[0].access = 2, "several points store one element");
  EXPECT_REFUSED(k.sinks[0].index = 0, "is not int64");
  EXPECT_REFUSED(k.buffers[1] = int32, "not the compute type of its buffer");
  EXPECT_REFUSED(k.sinks[1].reducer = Reducer::argmax, "take a position");
  EXPECT_REFUSED(k.sinks[1].kind = SinkKind::scatter_add, "a scatter sums by an index");
}

TEST(KernelVerifier, RefusesMalformedSizes) {
  EXPECT_REFUSED(k.fixed_sizes.pop_back(), "the wrong number of fixed sizes");
  EXPECT_REFUSED(k.fixed_sizes[0] = 0, "an extent is less than 1");
  EXPECT_REFUSED(k.fixed_sizes[15] = 1, "at access 2: it has a stride outside its axes");
  EXPECT_REFUSED(k.fixed_sizes[12] = 1, "do not ascend from 0");
  EXPECT_REFUSED(k.fixed_sizes[14] = 7, "past the count of its buffer");
}

}  // namespace
}  // namespace bk::test
