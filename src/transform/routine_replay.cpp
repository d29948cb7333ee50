#include "src/transform/routine_replay.hpp"

#include <fmt/core.h>

#include "bk/plugin/extensions.hpp"
#include "src/core/deferred_errors.hpp"
#include "src/core/lowering.hpp"

namespace bk::detail {
namespace {

/// A Kernel that copies along one axis. Its size is given at launch, so it serves every Copy of its
/// dtype.
Kernel copy_kernel(DType dtype) {
  KernelBuilder builder(1, axis_bit(0));
  const int source = builder.add_access(builder.add_buffer(dtype), axis_bit(0));
  const int target = builder.add_access(builder.add_buffer(dtype), axis_bit(0));
  emit_sink(Step(copy_formula, {}, dtype), emit_load(builder, source, {}), {}, target, axis_bit(0));
  return std::move(builder).finish();
}

/// Runs a Routine on any device. It waits for the device only to read a count or a condition.
class RoutineReplay final : public plugin::Work, public plugin::Explained {
 public:
  RoutineReplay(std::shared_ptr<const plugin::Routine> routine, PreparedKernels& kernels,
                std::set<std::string>& fallbacks)
      : device_(kernels.device()), routine_(std::move(routine)) {
    const auto prepared = [&](const plugin::Block& block) {
      Launches launches;
      for (const plugin::Statement& statement : block)
        launches.push_back(prepare(statement, kernels, fallbacks));
      return launches;
    };
    before_ = prepared(routine_->before);
    body_ = prepared(routine_->body);
    otherwise_ = prepared(routine_->otherwise);
    after_ = prepared(routine_->after);
  }

  void launch(const plugin::Arguments& arguments) const override {
    const plugin::Routine& routine = *routine_;
    Frame frame{bases_of(arguments.buffers), std::vector<void*>(most_buffers_)};
    run(before_, frame);
    const std::int64_t length =
        routine.count ? read<std::int64_t>(*routine.count, frame) : routine.length;
    for (std::int64_t trip = 0; trip < length; ++trip) {
      plugin::poll_interrupt();
      frame.row = routine.reverse ? length - 1 - trip : trip;
      if (routine.condition && read<std::uint8_t>(*routine.condition, frame) == 0) {
        run(otherwise_, frame);
        break;
      }
      run(body_, frame);
      for (const std::vector<int>& ring : routine.rotations) {
        for (std::size_t i = 1; i < ring.size(); ++i)
          std::swap(frame.bases[ring[0]], frame.bases[ring[i]]);
      }
    }
    run(after_, frame);
  }

  Explanation explain() const override { return {"a replay of its launches"}; }

 private:
  struct Launch {
    std::shared_ptr<const plugin::Work> work;
    std::span<const plugin::Address> buffers;
    std::vector<std::int64_t> sizes = {};
  };
  using Launches = std::vector<Launch>;

  /// The state of one run.
  struct Frame {
    std::byte* at(const plugin::Address& address) const {
      return bases[address.buffer] + address.offset + address.stride * row;
    }

    std::vector<std::byte*> bases;
    std::vector<void*> buffers;  ///< Those of the statement that is being launched.
    std::int64_t row = 0;
  };

  Launch prepare(const plugin::Statement& statement, PreparedKernels& kernels,
                 std::set<std::string>& fallbacks) {
    most_buffers_ = std::max(most_buffers_, statement.buffers.size());
    if (const auto* copy = std::get_if<plugin::Copy>(&statement.work)) {
      // The extent, and for each access its offset, step, count and stride.
      return {kernels.work_for(copy_kernel(copy->dtype)),
              statement.buffers,
              {copy->count, 0, 0, 0, 1, 0, 0, 0, 1}};
    }
    if (const auto* nested = std::get_if<std::shared_ptr<const plugin::Routine>>(&statement.work))
      return {prepare_routine(*nested, kernels, fallbacks), statement.buffers};

    const auto* kernel = std::get_if<Kernel>(&statement.work);
    Launch launch{kernel != nullptr ? kernels.work_for(*kernel)
                                    : std::get<std::shared_ptr<const plugin::Work>>(statement.work),
                  statement.buffers};
    if (kernel != nullptr) launch.sizes = kernel->fixed_sizes;
    std::vector<void*> constants;
    for (const plugin::Address& address : statement.buffers) {
      auto* memory = const_cast<std::byte*>(routine_->buffers[address.buffer].memory.get());
      constants.push_back(memory != nullptr ? memory + address.offset : nullptr);
    }
    launch.work = specialized(launch.work, constants, launch.sizes);
    if (const auto* explained = dynamic_cast<const plugin::Explained*>(launch.work.get())) {
      if (const auto [executor, reason] = explained->explain(); !reason.empty())
        fallbacks.insert(
            fmt::format("a launch in a loop or branch runs on {}, since {}", executor, reason));
    }
    return launch;
  }

  std::vector<std::byte*> bases_of(std::span<void* const> parameters) const {
    using Kind = plugin::Routine::Buffer::Kind;
    std::vector<std::byte*> bases;
    bases.reserve(routine_->buffers.size());
    for (const plugin::Routine::Buffer& buffer : routine_->buffers) {
      void* base = buffer.kind == Kind::parameter ? parameters[buffer.parameter]
                   : buffer.kind == Kind::local   ? parameters.back()
                                                  : const_cast<std::byte*>(buffer.memory.get());
      bases.push_back(static_cast<std::byte*>(base) + buffer.offset);
    }
    return bases;
  }

  static void run(const Launches& launches, Frame& frame) {
    for (const Launch& launch : launches) {
      for (std::size_t i = 0; i < launch.buffers.size(); ++i)
        frame.buffers[i] = frame.at(launch.buffers[i]);
      launch.work->launch(
          {std::span(frame.buffers).first(launch.buffers.size()), {}, launch.sizes});
    }
  }

  template <class T>
  T read(const plugin::Address& address, const Frame& frame) const {
    T value{};
    device_.copy_to_host(&value, frame.at(address), sizeof value);
    throw_deferred_error(device_);
    return value;
  }

  Device& device_;
  std::shared_ptr<const plugin::Routine> routine_;
  std::size_t most_buffers_ = 0;
  Launches before_, body_, otherwise_, after_;
};

}  // namespace

std::shared_ptr<const plugin::Work> prepare_routine(
    const std::shared_ptr<const plugin::Routine>& routine, PreparedKernels& kernels,
    std::set<std::string>& fallbacks) {
  if (auto* whole = dynamic_cast<plugin::Routines*>(&kernels.device())) {
    auto [work, reason] = whole->prepare_routine(*routine);
    if (work) return std::move(work);
    if (!reason.empty())
      fallbacks.insert("a loop or branch is replayed launch by launch, since " + reason);
  }
  return std::make_shared<const RoutineReplay>(routine, kernels, fallbacks);
}

}  // namespace bk::detail
