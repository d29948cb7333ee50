#include "epilogue.hpp"

#include <algorithm>
#include <numeric>

#include "bk/plugin/analysis.hpp"
#include "bk/plugin/extensions.hpp"
#include "native_kernel.hpp"

namespace bk::cpu {
namespace {

using std::int64_t;

/// A smaller result stays in the cache until a separate launch reads it, if one thread has made it.
constexpr int64_t min_result_bytes = int64_t{128} << 10;
constexpr int64_t chunk_bytes = int64_t{64} << 10;

/// The elements of `buffer` that each trip of the outermost loop has to itself. 0 unless the trips
/// go through its `total` in order, and the Kernel's other work can be cut there too.
int64_t elements_of_a_trip(const native::Plan& plan, int buffer, int64_t total) {
  const plugin::Kernel& kernel = plan.kernel;
  const int axis = plan.parallel_axis;
  const int64_t extent = plan.geometry.extent(axis), stride = total / extent;
  for (const plugin::Sink& sink : kernel.sinks) {
    if (sink.kind != plugin::SinkKind::store || sink.index != plugin::no_value) return 0;
  }
  for (const plugin::Value& value : kernel.values) {
    if (value.op != plugin::Op::load || kernel.access(value.access).buffer != buffer) continue;
    for (int other = 0; other < kernel.rank; ++other) {
      if (plan.geometry.stride(value.access, other) < 0) return 0;
    }
    const int64_t end =
        plan.geometry.offset(value.access) + address_span(kernel, plan.geometry, value.access);
    if (value.operands[0] != plugin::no_value ||
        plan.geometry.stride(value.access, axis) != stride || end > stride * extent)
      return 0;
  }
  return stride * extent == total ? stride * plan.lanes[axis] : 0;
}

/// A band is the fewest whole rows of the call that are also whole trips of the Kernel.
struct Bands {
  int64_t count;
  int64_t rows;
  int64_t trips;
  int64_t row_bytes;
};

class WithEpilogue final : public plugin::Work,
                           public plugin::Specializable,
                           public plugin::Explained {
 public:
  struct Epilogue {
    RunTrips run;
    int64_t trips;
    double cost;
    int buffer;                ///< That of the call's result.
    std::size_t buffer_count;  ///< The call's operands come after these.
  };

  WithEpilogue(std::shared_ptr<const RowWork> call, Epilogue epilogue, Bands bands,
               Context& context)
      : call_(std::move(call)),
        rows_(call_->rows()),
        epilogue_(std::move(epilogue)),
        bands_(bands),
        context_(context) {
    const int64_t joined = rows_.unit / std::gcd(rows_.unit, bands.rows);
    bands_ = {(bands.count - 1) / joined + 1, bands.rows * joined, bands.trips * joined,
              bands.row_bytes};
    const int64_t run = std::max(rows_.min_run, chunk_bytes / bands.row_bytes),
                  threads = context.threads();
    chunks_ = std::min(bands_.count, std::max<int64_t>(rows_.count / run / threads, 1) * threads);
  }

  void launch(const plugin::Arguments& arguments) const override {
    const auto run_chunks = [&](int64_t begin, int64_t end) {
      const Scratch scratch(context_.allocator(),
                            ((bands_.count - 1) / chunks_ + 1) * bands_.rows * bands_.row_bytes);
      std::vector<void*> buffers(arguments.buffers.begin(), arguments.buffers.end());
      for (int64_t chunk = begin; chunk < end; ++chunk) {
        const int64_t first = bands_.count * chunk / chunks_,
                      stop = bands_.count * (chunk + 1) / chunks_;
        call_->compute_rows(&buffers[epilogue_.buffer_count], first * bands_.rows,
                            std::min(stop * bands_.rows, rows_.count), scratch.data());
        buffers[epilogue_.buffer] =
            origin_of(scratch.data(), first * bands_.rows * bands_.row_bytes);
        epilogue_.run({buffers, arguments.scalars}, first * bands_.trips,
                      std::min(stop * bands_.trips, epilogue_.trips));
      }
    };
    context_.parallel_for(chunks_, rows_.cost + epilogue_.cost, std::cref(run_chunks));
  }

  std::unique_ptr<plugin::Work> specialize(const plugin::Arguments& constants) const override {
    const auto operands = constants.buffers.subspan(epilogue_.buffer_count);
    const void* second = operands.size() > 1 ? operands[1] : nullptr;
    std::unique_ptr<RowWork> call = second != nullptr ? call_->with_constant(second) : nullptr;
    if (!call) return nullptr;
    return std::make_unique<WithEpilogue>(std::move(call), epilogue_, bands_, context_);
  }

  Explanation explain() const override { return {"native code"}; }

 private:
  std::shared_ptr<const RowWork> call_;
  RowWork::Rows rows_;
  Epilogue epilogue_;
  Bands bands_;
  Context& context_;
  /// BLAS rounds by the shape that it is given, so these do not vary with the machine's load.
  int64_t chunks_;
};

}  // namespace

std::unique_ptr<plugin::Work> prepare_with_epilogue(std::shared_ptr<const RowWork> call,
                                                    const plugin::Kernel& epilogue, int buffer,
                                                    Context& context) {
  const RowWork::Rows rows = call->rows();
  const auto row_bytes = rows.length * static_cast<int64_t>(itemsize(epilogue.buffers[buffer]));
  const int64_t threads = context.threads();
  if ((rows.count * row_bytes < min_result_bytes && rows.cost < 4 * parallel_work) ||
      (rows.suits_columns && threads > 1))
    return nullptr;
  std::optional<native::Plan> plan = native::choose_plan(epilogue).plan;
  if (!plan || plan->parallel_axis < 0 || plan->strip_trips != 0) return nullptr;
  plan->parallel_axis = plan->loops(epilogue.outer & ~plan->unrolled).front();
  const int64_t of_a_trip = elements_of_a_trip(*plan, buffer, rows.count * rows.length);
  if (of_a_trip == 0) return nullptr;

  const int64_t band = std::lcm(of_a_trip, rows.length);
  const Bands bands{(rows.count * rows.length - 1) / band + 1, band / rows.length, band / of_a_trip,
                    row_bytes};
  const int64_t largest_share = (bands.count - 1) / threads + 1;
  if (8 * largest_share * threads > 9 * bands.count) return nullptr;
  return std::make_unique<WithEpilogue>(
      std::move(call),
      WithEpilogue::Epilogue{prepare_trips(*plan), plan->trips(plan->parallel_axis), plan->work,
                             buffer, epilogue.buffers.size()},
      bands, context);
}

}  // namespace bk::cpu
