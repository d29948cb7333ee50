#include "partial_sums.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <tuple>

#include "bk/plugin/analysis.hpp"
#include "bk/plugin/scalar.hpp"
#include "bk/plugin/storage.hpp"
#include "compensated.hpp"
#include "kernel_abi.hpp"

namespace bk::cpu::native {
namespace {

/// Partial sums are merged in runs of this many elements.
constexpr int64_t merged_run = 64;

template <class T>
T identity_of(plugin::Reducer reducer, DType dtype) {
  using Limits = std::numeric_limits<T>;
  if (reducer == plugin::Reducer::sum) return 0;
  if (reducer == plugin::Reducer::product) return 1;
  const bool least = reducer == plugin::Reducer::min || reducer == plugin::Reducer::argmin;
  if (dtype == bool_) return least ? 1 : 0;
  if (least) return Limits::has_infinity ? Limits::infinity() : Limits::max();
  return Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
}

/// Calls `visit` with a value of the type of the partial sums for a buffer of `dtype`.
template <class Visitor>
void visit_partial(DType dtype, Visitor visit) {
  const DType type = partial_sum_type(plugin::compute_type(dtype));
  type == float64 ? visit(double{}) : type == int64 ? visit(int64_t{}) : visit(std::uint64_t{});
}

template <class Sum>
void combine(plugin::Reducer reducer, const Sum* terms, int64_t count, Sum* sums, Sum* lost) {
  using plugin::apply, plugin::Op;
  if (reducer == plugin::Reducer::product) {
    std::transform(terms, terms + count, sums, sums, apply<Op::multiply, Sum>);
  } else if (reducer != plugin::Reducer::sum) {
    std::transform(
        terms, terms + count, sums, sums,
        reducer == plugin::Reducer::min ? apply<Op::minimum, Sum> : apply<Op::maximum, Sum>);
  } else if constexpr (std::is_floating_point_v<Sum>) {
    for (int64_t i = 0; i < count; ++i) add_compensated(sums[i], lost[i], terms[i]);
  } else {
    std::transform(terms, terms + count, sums, sums, apply<Op::add, Sum>);
  }
}

/// The least and greatest index. Absent as soon as they are more than `widest` apart.
template <class Index>
std::optional<std::pair<int64_t, int64_t>> bounds(const Index* first, const Index* last,
                                                  int64_t widest) {
  constexpr std::ptrdiff_t between_checks = 2048;
  Index least = *first, greatest = *first;
  while (first != last) {
    for (const Index* stop = first + std::min(between_checks, last - first); first != stop;
         ++first) {
      const Index index = *first;
      least = std::min(least, index);
      greatest = std::max(greatest, index);
    }
    if (greatest - least > widest) return std::nullopt;
  }
  return std::pair(least, greatest);
}

}  // namespace

PartialSums::PartialSums(const Plan& plan, Context& context)
    : context_(context),
      lanes_(plan.parallel_axis < 0 ? 1 : plan.lanes[plan.parallel_axis]),
      work_(plan.work),
      round_trips_(plan.round_trips) {
  for (const plugin::Sink& sink : plan.kernel.sinks) {
    if (sink.kind == plugin::SinkKind::store) continue;
    const bool positions = takes_position(sink.reducer);
    arrays_.push_back(
        {plan.kernel.access(sink.access).buffer,
         positions ? plan.kernel.value(sink.value).type : plan.kernel.dtype(sink.access), sink.part,
         sink.reducer, plan.geometry.count(sink.access), block_size_, plan.needs_rounds(sink),
         index_array(plan, sink)});
    block_size_ += padded_to_cache_lines((positions ? 2 : 1) * arrays_.back().count);
  }
  blocks_ = Blocks(plan.parallel_axis < 0 ? 1 : plan.trips(plan.parallel_axis), work_,
                   32.0 * block_size_);
}

std::optional<PartialSums::IndexArray> PartialSums::index_array(const Plan& plan,
                                                                const plugin::Sink& sink) {
  if (sink.index == plugin::no_value || plan.parallel_axis < 0) return std::nullopt;
  const plugin::Value& index = plan.kernel.value(sink.index);
  const plugin::Geometry& geometry = plan.geometry;
  if (index.op != plugin::Op::load || index.operands[0] != plugin::no_value ||
      index.axes != plugin::axis_bit(plan.parallel_axis) ||
      geometry.stride(index.access, plan.parallel_axis) != 1)
    return std::nullopt;
  const DType dtype = plan.kernel.dtype(index.access);
  if (dtype != int32 && dtype != int64) return std::nullopt;
  return IndexArray{plan.kernel.access(index.access).buffer,
                    dtype,
                    geometry.offset(index.access),
                    geometry.extent(plan.parallel_axis),
                    geometry.step(sink.access),
                    address_span(plan.kernel, geometry, sink.access)};
}

PartialSums::Range PartialSums::touched(const Array& array, void* const* buffers,
                                        Range trips) const {
  if (!array.index || blocks_.count() == 1) return {0, array.count};
  const IndexArray& index = *array.index;
  const auto bounds_in = [&](const auto* indices) {
    return bounds(indices + index.offset + trips.begin * lanes_,
                  indices + index.offset + std::min(trips.end * lanes_, index.length),
                  (array.count * 3 / 4 - index.reach) / index.step);
  };
  const auto found = index.dtype == int32
                         ? bounds_in(static_cast<const std::int32_t*>(buffers[index.buffer]))
                         : bounds_in(static_cast<const int64_t*>(buffers[index.buffer]));
  if (!found) return {0, array.count};
  const int64_t last = found->second * index.step + index.reach - 1;
  return {found->first * index.step / merged_run * merged_run,
          std::min((last / merged_run + 1) * merged_run, array.count)};
}

template <class Sum>
void PartialSums::merge(const Array& array, const Sum* first, const Range* ranges,
                        void* results) const {
  const int64_t parts = is_complex(array.dtype) ? 2 : 1;
  const auto merge_runs = [&](int64_t begin, int64_t end) {
    for (int64_t start = begin * merged_run; start < end * merged_run; start += merged_run) {
      const int64_t count = std::min(merged_run, array.count - start);
      std::array<Sum, merged_run> sums, lost{};
      sums.fill(identity_of<Sum>(array.reducer, array.dtype));
      for (int64_t block = 0; block < blocks_.count(); ++block) {
        if (start >= ranges[block].begin && start < ranges[block].end)
          combine(array.reducer, first + block * block_size_ + start, count, sums.data(),
                  lost.data());
      }
      plugin::visit_stored(array.dtype, [&]<class Stored>(Stored) {
        Stored* place = static_cast<Stored*>(results) + start * parts + array.part;
        constexpr bool is_float = std::is_floating_point_v<plugin::Computed<Stored>>;
        if constexpr (is_float && std::is_floating_point_v<Sum>) {
          for (int64_t i = 0; i < count; ++i)
            place[i * parts] = static_cast<Stored>(compensated_total(sums[i], lost[i]));
        } else if constexpr (!is_float && !std::is_floating_point_v<Sum>) {
          for (int64_t i = 0; i < count; ++i) place[i] = static_cast<Stored>(sums[i]);
        }
      });
    }
  };
  context_.parallel_for((array.count - 1) / merged_run + 1, 4.0 * blocks_.count() * array.count,
                        std::cref(merge_runs));
}

// NaN wins, and of equals the earlier.
template <class Sum>
void PartialSums::merge_positions(const Array& array, const Sum* first, int64_t* results) const {
  const bool least = array.reducer == plugin::Reducer::argmin;
  for (int64_t i = 0; i < array.count; ++i) {
    Sum best = identity_of<Sum>(array.reducer, array.dtype);
    results[i] = INT64_MAX;
    for (int64_t block = 0; block < blocks_.count(); ++block) {
      const Sum value = first[block * block_size_ + i];
      const auto position = std::bit_cast<int64_t>(first[block * block_size_ + array.count + i]);
      const bool is_tie = value == best || (std::isnan(value) && std::isnan(best));
      if (is_tie ? position < results[i]
                 : std::isnan(value) || (least ? value < best : value > best))
        std::tie(best, results[i]) = std::pair(value, position);
    }
  }
}

void PartialSums::run_in_rounds(const Run& run, void* const* starts, Range trips) const {
  const Scratch scratch(context_.allocator(), 2 * block_size_ * sizeof(double));
  auto* const totals = reinterpret_cast<double*>(scratch.data());
  double* const lost = totals + block_size_;
  std::fill_n(totals, 2 * block_size_, 0);
  for (int64_t begin = trips.begin; begin < trips.end; begin += round_trips_) {
    const int64_t end = std::min(begin + round_trips_, trips.end);
    run(starts, begin, end);
    for (std::size_t number = 0; number < arrays_.size(); ++number) {
      const Array& array = arrays_[number];
      if (!array.needs_rounds) continue;
      auto* sums = static_cast<double*>(starts[number]);
      combine(array.reducer, sums, array.count, totals + array.start, lost + array.start);
      for (int64_t i = 0, at = array.start; i < array.count; ++i, ++at)
        sums[i] = end == trips.end ? compensated_total(totals[at], lost[at]) : 0;
    }
  }
}

void PartialSums::launch(void* const* buffers, const Run& run) const {
  // With one block, float64 sums accumulate straight into the result.
  const auto is_direct = [&](const Array& array) {
    return blocks_.count() == 1 && array.dtype == float64 && !takes_position(array.reducer);
  };
  std::optional<Scratch> scratch;
  std::vector<Range> ranges;
  if (!std::ranges::all_of(arrays_, is_direct)) {
    scratch.emplace(context_.allocator(), blocks_.count() * block_size_ * sizeof(double));
    ranges.resize(arrays_.size() * blocks_.count());
  }
  const auto memory_of = [&](const Array& array, int64_t block) -> void* {
    if (is_direct(array)) return buffers[array.buffer];
    return scratch->data() + (block * block_size_ + array.start) * sizeof(double);
  };
  const auto run_blocks = [&](int64_t begin, int64_t end) {
    std::array<void*, max_accumulated_sinks> starts;
    for (int64_t block = begin; block < end; ++block) {
      const Range trips{blocks_.first_trip(block), blocks_.first_trip(block + 1)};
      for (std::size_t i = 0; i < arrays_.size(); ++i) {
        const Array& array = arrays_[i];
        const Range range = touched(array, buffers, trips);
        starts[i] = memory_of(array, block);
        visit_partial(array.dtype, [&]<class Sum>(Sum) {
          auto* sums = static_cast<Sum*>(starts[i]);
          std::fill(sums + range.begin, sums + range.end,
                    identity_of<Sum>(array.reducer, array.dtype));
          if (takes_position(array.reducer))
            std::fill_n(sums + array.count, array.count, std::bit_cast<Sum>(INT64_MAX));
        });
        if (scratch) ranges[i * blocks_.count() + block] = range;
      }
      round_trips_ == 0 || trips.end - trips.begin <= round_trips_
          ? run(starts.data(), trips.begin, trips.end)
          : run_in_rounds(run, starts.data(), trips);
    }
  };
  blocks_.count() == 1 ? run_blocks(0, 1)
                       : context_.parallel_for(blocks_.count(), work_, std::cref(run_blocks));
  for (std::size_t i = 0; i < arrays_.size(); ++i) {
    const Array& array = arrays_[i];
    if (is_direct(array)) continue;
    visit_partial(array.dtype, [&]<class Sum>(Sum) {
      const auto* first = static_cast<const Sum*>(memory_of(array, 0));
      if (takes_position(array.reducer))
        return merge_positions(array, first, static_cast<int64_t*>(buffers[array.buffer]));
      merge(array, first, &ranges[i * blocks_.count()], buffers[array.buffer]);
    });
  }
}

}  // namespace bk::cpu::native
