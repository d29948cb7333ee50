// The loops of a pass, and the kernel that holds one or several passes.

#include "generator/codegen.hpp"

#include <algorithm>

#include "context.hpp"
#include "generator/body.hpp"
#include "generator/expressions.hpp"

namespace bk::cuda {
namespace {

using namespace plugin;
using Section = LoopNest::Section;

constexpr const char* own_thread = "Count(block) * blockDim.x + threadIdx.x";
constexpr const char* all_threads = "Count(blocks) * blockDim.x";

class CodeGenerator {
 public:
  CodeGenerator(const LoopNest& nest, const Variant& variant) : nest_(nest), variant_(variant) {}

  Source run() && {
    const bool has_loops = nest_.spaces.size() > 1;
    if (has_loops) {
      write_points();
    } else if (variant_.transposed.empty()) {
      write_steps(nest_.sections[0], own_thread, all_threads);
    } else {
      write_tiles(nest_.sections[0]);
    }
    return {
        fmt::format("using Count = u{0};\nusing Offset = i{0};\n\nstruct Parameters {{\n{1}}};\n\n"
                    "__device__ __forceinline__ void run(const Parameters& in, u32 block, u32 "
                    "blocks) {{\n{2}}}\n",
                    variant_.wide ? 64 : 32, out_.fields, out_.body),
        std::move(out_.words), body_.checks_indices(), has_loops};
  }

 private:
  std::string count(int space) {
    return fmt::format("Count({})", out_.field("i64", fmt::format("count{}", space),
                                               [space](const PassLaunch& launch) {
                                                 return launch.schedule.count(space);
                                               }));
  }
  std::string setting(const std::string& name, std::int64_t Schedule::*member) {
    return fmt::format("u32({})", out_.field("i64", name, [member](const PassLaunch& launch) {
      return launch.schedule.*member;
    }));
  }
  std::string team() { return setting("team", &Schedule::team); }
  std::string spacing() { return setting("spacing", &Schedule::spacing); }
  std::string parts() { return is_split() ? setting("parts", &Schedule::parts) : "1"; }
  bool is_split() const { return variant_.teams && nest_.splittable; }

  void write_addressing(int space, const std::string& counter) {
    addresses_.write_coordinates(space, counter);
    addresses_.write_offsets(space);
  }

  /// Runs a section at every `stride`th step of its space: unrolled while whole rounds remain, and
  /// then one at a time.
  void write_steps(const Section& section, const std::string& first, const std::string& stride) {
    const int space = section.space, unroll = variant_.spaces[space].unroll;
    out_.line("{{");
    out_.line("Count step = {};", first);
    out_.line("const Count stride = {};", stride);
    if (unroll > 1) {
      out_.line("#pragma unroll 1");
      out_.line("for (; step + {} * stride < {}; step += {} * stride) {{", unroll - 1, count(space),
                unroll);
      body_.declare_fetched(section, unroll);
      out_.open_unrolled('u', unroll);
      write_addressing(space, "(step + u * stride)");
      body_.write_fetches(section);
      out_.close();
      out_.line("keep_loads_above();");
      out_.open_unrolled('u', unroll);
      write_addressing(space, "(step + u * stride)");
      body_.write_step(section, true);
      out_.close();
      out_.close();
    }
    out_.line("#pragma unroll 1");
    out_.line("for (; step < {}; step += stride) {{", count(space));
    write_addressing(space, "step");
    body_.write_step(section, false);
    out_.close();
    out_.close();
  }

  /// A warp reads a line of a tile along dimension 1, and later writes one along dimension 0.
  void write_tiles(const Section& section) {
    // The spare column puts the elements of a column in different banks.
    for (const int access : variant_.transposed)
      out_.line("__shared__ {} tile{}[{}][{}];", addresses_.pack_type(access, 0),
                addresses_.number_of(access), transpose_tile, transpose_tile + 1);
    out_.line("const Offset x = threadIdx.x % {0}, y = threadIdx.x / {0};", transpose_tile);
    out_.line("for (Count tile = block; tile < {}; tile += blocks) {{", count(0));
    addresses_.write_coordinates(0, "tile");
    for (const int dimension : {0, 1}) {
      out_.line("const Offset last{0} = Offset({1}) - 1 - corner{0};", dimension,
                out_.field("i64", fmt::format("side{}", dimension), [=](const PassLaunch& launch) {
                  return launch.schedule.dimensions[0][dimension].extent;
                }));
    }
    // Past an edge, a thread repeats the last load, which needs no branch.
    const auto open_rows = [&](std::string_view along0, std::string_view along1) {
      out_.open_unrolled('u', transpose_steps);
      out_.line("const Offset row = y + u * {};", transpose_tile / transpose_steps);
      out_.line("const Offset i0_0 = corner0 + minimum({}, last0);", along0);
      out_.line("const Offset i0_1 = corner1 + minimum({}, last1);", along1);
      addresses_.write_offsets(0);
    };
    body_.declare_fetched(section, transpose_steps);
    open_rows("row", "x");
    body_.write_fetches(section, true);
    out_.close();
    open_rows("x", "row");
    body_.write_fetches(section);
    out_.close();
    open_rows("row", "x");
    for (const int access : variant_.transposed)
      out_.line("tile{}[row][x] = {};", addresses_.number_of(access), body_.fetched_pack(access));
    out_.close();
    out_.line("__syncthreads();");
    open_rows("x", "row");
    out_.line("if (x > last0 || row > last1) continue;");
    body_.write_step(section, true);
    out_.close();
    out_.line("__syncthreads();");
    out_.close();
  }

  void write_points() {
    if (variant_.teams) {
      out_.line(
          "for (Teams<Count> teams({}, {}, {}, {}, block, blocks); teams.remains(); "
          "teams.advance()) {{",
          count(0), team(), spacing(), parts());
      out_.line("const Count point = teams.item();");
    } else {
      out_.line("for (Count point = {}; point < {}; point += {}) {{", own_thread, count(0),
                all_threads);
    }
    write_addressing(0, "point");
    body_.open_elements(0, false);
    for (const Section& section : nest_.sections) {
      if (section.space == 0) {
        body_.write_values({.values = section.values}, false);
        // A store may be in place, and the rest of the team may still need what was there.
        if (variant_.teams && !section.stores.empty() && &section != &nest_.sections.back())
          out_.line("__syncthreads();");
        body_.write_values({.stores = section.stores}, false);
      } else if (section.stores.empty()) {
        write_reductions(section);
      } else {
        write_loop(section);
      }
    }
    body_.close_elements(0, nest_.kernel.sinks);
    out_.close();
  }

  void write_loop(const Section& section) {
    if (!variant_.teams) return write_steps(section, "0", "1");
    write_steps(section, "teams.lane + teams.part * " + team(), team() + " * " + parts());
  }

  void write_reductions(const Section& section) {
    const Kernel& kernel = nest_.kernel;
    const std::string accumulators = body_.accumulators_of(section);
    const auto for_each_accumulator = [&](const auto& write) {
      for (const ValueId id : section.reductions) write(accumulators + '.' + body_.name_of(id), id);
    };
    const auto clear = [&](const std::string& accumulator, ValueId) {
      out_.line("{0} = {0}.empty();", accumulator);
    };
    const auto join = [&](const std::string& accumulator, ValueId) {
      out_.line("{0} = team_reduce({0}, {1}, {2});", accumulator, team(), spacing());
    };

    out_.line("struct {{");
    for (const ValueId id : section.reductions) {
      const Value& value = kernel.value(id);
      out_.line(
          "{} {};",
          accumulator_type(value.reducer, kernel.value(value.operands[0]).type, variant_.few_terms),
          body_.name_of(id));
    }
    out_.line("}} {};", accumulators);
    for_each_accumulator(clear);
    write_loop(section);
    if (variant_.teams) for_each_accumulator(join);

    if (is_split()) {
      // The last thread block to finish merges the parts by number, so the bits do not depend on
      // which block that is.
      out_.line("if ({} > 1) {{", parts());
      out_.line("auto* const partials = (decltype({})*){} + point;", accumulators,
                out_.field("void*", "partials",
                           [](const PassLaunch& launch) { return launch.partials; }));
      out_.line("if (teams.stores() && teams.lane == 0) partials[teams.part * {}] = {};", count(0),
                accumulators);
      out_.line(
          "if (!arrives_last({} + teams.group(), {})) continue;",
          out_.field("u32*", "arrivals", [](const PassLaunch& launch) { return launch.arrivals; }),
          parts());
      for_each_accumulator(clear);
      out_.line("#pragma unroll {}", variant_.general ? 1 : 4);
      out_.line("for (Count part = teams.lane; part < {}; part += {}) {{", parts(), team());
      for_each_accumulator([&](const std::string& accumulator, ValueId id) {
        out_.line("{}.merge(partials[part * {}].{});", accumulator, count(0), body_.name_of(id));
      });
      out_.close();
      for_each_accumulator(join);
      out_.close();
    }
    for_each_accumulator([&](const std::string& accumulator, ValueId id) {
      out_.line("const {} {} = {}.result();", type_name(kernel.value(id).type), body_.name_of(id),
                accumulator);
    });
  }

  const LoopNest& nest_;
  const Variant& variant_;
  CodeBuffer out_;
  Addresses addresses_{nest_, variant_, out_};
  Body body_{nest_, variant_, addresses_, out_};
};

}  // namespace

Source generate(const LoopNest& nest, const Variant& variant) {
  return CodeGenerator(nest, variant).run();
}

std::string kernel_text(std::span<const Source> passes) {
  std::string functions;
  CodeBuffer out;
  out.line("u32 block = blockIdx.x;");
  for (std::size_t i = 0; i < passes.size(); ++i) {
    functions += fmt::format("namespace pass{} {{\n\n{}\n}}\n\n", i, passes[i].text);
    out.fields += fmt::format("  pass{0}::Parameters in{0};\n  u64 blocks{0};\n", i);
    const std::string call = fmt::format("pass{0}::run(all.in{0}, block, all.blocks{0});", i);
    if (i + 1 == passes.size()) {
      out.line("{}", call);
    } else {
      out.line("if (block < all.blocks{}) return {}", i, call);
      out.line("block -= all.blocks{};", i);
    }
  }
  // Without the 1 for the minimum of resident blocks, ptxas spills registers to fit more of them.
  return fmt::format(
      "#include \"{}.cuh\"\n\n{}struct Parameters {{\n{}}};\n\n"
      "__global__ void __launch_bounds__({}, 1) run(const Parameters all) {{\n{}}}\n",
      std::ranges::any_of(passes, &Source::has_loops) ? "accumulators" : "scalar", functions,
      out.fields, block_threads, out.body);
}

}  // namespace bk::cuda
