// The tile interpreter: it runs each instruction over a whole tile, so that dispatch costs little
// for each element.

#include "tile_kernel.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <optional>
#include <utility>

#include "bk/plugin/dump.hpp"
#include "bk/plugin/extensions.hpp"
#include "partial_results.hpp"
#include "program.hpp"
#include "streaming.hpp"

namespace bk::cpu {
namespace {

/// What the threads of one launch share.
struct TileLaunch {
  /// How far one trip of a loop moves along its axis.
  int64_t step(int axis) const {
    return plugin::has_axis(tiling.schedule.vector, axis) ? tiling.width : 1;
  }
  int64_t trips(int axis) const { return (geometry.extent(axis) - 1) / step(axis) + 1; }

  const TileProgram& program;
  const Tiling& tiling;
  const plugin::Geometry& geometry;
  const plugin::Arguments& arguments;
  int rank;
  std::uint64_t streamed;
};

/// Runs trips of the outer loops on one thread.
class Runner {
 public:
  Runner(const TileLaunch& launch, Context& context)
      : launch_(launch), frame_(launch.geometry, launch.arguments.buffers.data()) {
    const TileProgram& program = launch.program;
    // The extra line keeps the tiles from falling into the same cache sets.
    const auto tile_bytes = static_cast<std::size_t>((launch.tiling.width + 7) / 8 * 64 + 64);
    const std::size_t tiles_bytes = static_cast<std::size_t>(program.tile_count) * tile_bytes;
    const std::size_t slot_count = program.registers.size();
    const std::size_t bytes = tiles_bytes + 3 * slot_count * sizeof(plugin::Word);
    std::byte* tiles =
        bytes <= local_.size() ? local_.data() : large_.emplace(context.allocator(), bytes).data();

    frame_.slots = reinterpret_cast<void**>(tiles + tiles_bytes);
    frame_.registers = frame_.slots + slot_count;
    auto* scalars = reinterpret_cast<std::byte*>(frame_.registers + slot_count);
    for (std::size_t slot = 0; slot < slot_count; ++slot) {
      const auto [is_tile, number] = program.registers[slot];
      frame_.slots[slot] = frame_.registers[slot] =
          is_tile ? tiles + number * tile_bytes : scalars + number * sizeof(plugin::Word);
    }
    for (const Preset& preset : program.presets) {
      const plugin::Word bits =
          preset.argument < 0 ? preset.bits : launch.arguments.scalars[preset.argument];
      std::memcpy(frame_.slots[preset.slot], &bits, sizeof bits);
    }
    for (int axis = 0; axis < launch.rank; ++axis) move(axis, 0);
    frame_.length[scalar_axis] = 1;
    frame_.streamed = launch.streamed;
  }

  Frame& frame() { return frame_; }

  /// Trips are numbered in the order of the loops.
  void run(int64_t begin, int64_t end) {
    const std::vector<int>& loops = launch_.program.outer_loops;
    int64_t rest = begin;
    for (auto axis = loops.rbegin(); axis != loops.rend(); rest /= launch_.trips(*axis++)) {
      move(*axis, rest % launch_.trips(*axis) * launch_.step(*axis));
    }
    run_from(0);
    for (int64_t trip = begin + 1; trip < end; ++trip) {
      std::size_t level = loops.size();
      while (!advance(loops[level - 1])) --level;
      run_from(launch_.program.level_starts[level]);
    }
    if (frame_.streamed != 0) finish_streaming();
  }

 private:
  void move(int axis, int64_t position) {
    frame_.position[axis] = position;
    frame_.length[axis] = std::min(launch_.tiling.width, frame_.geometry.extent(axis) - position);
  }

  /// Steps a loop. At its end, this returns to the start and gives false.
  bool advance(int axis) {
    const int64_t next = frame_.position[axis] + launch_.step(axis);
    const bool within = next < frame_.geometry.extent(axis);
    move(axis, within ? next : 0);
    return within;
  }

  void run_from(int first) {
    const std::vector<Instruction>& instructions = launch_.program.instructions;
    const Instruction* end = instructions.data() + instructions.size();
    for (const Instruction* at = instructions.data() + first; at != end; ++at) {
      if (at->kind == Instruction::Kind::run) {
        at->loop(*at, frame_);
      } else if (at->kind == Instruction::Kind::end_loop && advance(at->axis)) {
        at -= at->body + 1;
      }
    }
  }

  alignas(64) std::array<std::byte, 32768> local_;
  const TileLaunch& launch_;
  Frame frame_;
  std::optional<Scratch> large_;
};

class TileKernel final : public plugin::Work, public plugin::Explained {
 public:
  TileKernel(plugin::Kernel kernel, Context& context, std::string_view fallback_reason)
      : kernel_(std::move(kernel)),
        context_(context),
        fallback_reason_(fallback_reason),
        threads_(context.threads()),
        scheduler_(kernel_) {
    if (kernel_.fixed_sizes.empty()) return;
    fixed_ = scheduler_.choose({kernel_.rank, kernel_.fixed_sizes}, threads_);
    program_for(fixed_->schedule);
  }

  ~TileKernel() override {
    for (const Entry* entry = programs_; entry != nullptr;)
      delete std::exchange(entry, entry->next);
  }

  void launch(const plugin::Arguments& arguments) const override {
    const plugin::Geometry geometry(kernel_.rank, arguments.sizes);
    const Tiling tiling = fixed_ ? *fixed_ : scheduler_.choose(geometry, threads_);
    const TileLaunch launch{program_for(tiling.schedule),
                            tiling,
                            geometry,
                            arguments,
                            kernel_.rank,
                            tiling.work < parallel_work || tiling.width < 256
                                ? 0
                                : streamed_buffers(geometry, arguments)};
    int64_t trips = 1;
    for (const int axis : launch.program.outer_loops) trips *= launch.trips(axis);

    if (!launch.program.accumulated_sinks.empty()) return run_in_blocks(launch, trips);
    if (tiling.work < parallel_work || launch.program.serial)
      return Runner(launch, context_).run(0, trips);
    context_.parallel_for(trips, tiling.work, [&](int64_t begin, int64_t end) {
      Runner(launch, context_).run(begin, end);
    });
  }

  Explanation explain() const override { return {"tiles", std::string(fallback_reason_)}; }

 private:
  /// A list that only grows, so that launches search it with no lock.
  struct Entry {
    Schedule schedule;
    TileProgram program;
    const Entry* next;
  };

  /// A bit for each buffer that gets non-temporal stores: large results that are not also read.
  std::uint64_t streamed_buffers(const plugin::Geometry& geometry,
                                 const plugin::Arguments& arguments) const {
    std::uint64_t buffers = 0;
    for (const plugin::Sink& sink : kernel_.sinks) {
      const int buffer = kernel_.access(sink.access).buffer;
      if (sink.kind == plugin::SinkKind::store && buffer < 64 &&
          geometry.points(sink.domain) >=
              streamed_bytes / static_cast<int64_t>(itemsize(kernel_.dtype(sink.access))) &&
          std::ranges::count(arguments.buffers, arguments.buffers[buffer]) == 1)
        buffers |= std::uint64_t{1} << buffer;
    }
    return buffers;
  }

  const TileProgram& program_for(const Schedule& schedule) const {
    const Entry* first = programs_.load(std::memory_order_acquire);
    for (const Entry* entry = first; entry != nullptr; entry = entry->next) {
      if (entry->schedule == schedule) return entry->program;
    }
    auto* added = new Entry{schedule, make_program(kernel_, schedule), first};
    if (plugin::is_dumped("tiles")) plugin::dump("tiles", to_string(added->program));
    while (!programs_.compare_exchange_weak(added->next, added)) {
    }
    return added->program;
  }

  void run_in_blocks(const TileLaunch& launch, int64_t trips) const {
    const PartialResults partial_results(launch.program, launch.geometry, launch.tiling, trips,
                                         context_);
    const auto run_blocks = [&](int64_t begin, int64_t end) {
      Runner runner(launch, context_);
      for (int64_t block = begin; block < end; ++block) {
        partial_results.open(block, runner.frame());
        runner.run(partial_results.blocks().first_trip(block),
                   partial_results.blocks().first_trip(block + 1));
      }
    };
    context_.parallel_for(partial_results.blocks().count(), launch.tiling.work,
                          std::cref(run_blocks));
    partial_results.finish(launch.arguments.buffers.data());
  }

  plugin::Kernel kernel_;
  Context& context_;
  std::string_view fallback_reason_;
  int threads_;
  Scheduler scheduler_;
  std::optional<Tiling> fixed_;
  mutable std::atomic<const Entry*> programs_ = nullptr;
};

}  // namespace

std::unique_ptr<plugin::Work> prepare_tiles(const plugin::Kernel& kernel, Context& context,
                                            std::string_view fallback_reason) {
  return std::make_unique<TileKernel>(kernel, context, fallback_reason);
}

}  // namespace bk::cpu
