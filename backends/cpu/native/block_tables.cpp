#include "block_tables.hpp"

#include <algorithm>

#include "bk/plugin/analysis.hpp"
#include "compensated.hpp"

namespace bk::cpu::native {
namespace {

/// Tables are merged in runs of this many elements.
constexpr int64_t merged_run = 64;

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

BlockTables::BlockTables(const Plan& plan, Context& context)
    : context_(context), lanes_(plan.shared < 0 ? 1 : plan.lanes[plan.shared]), work_(plan.work) {
  for (const plugin::Sink& sink : plan.kernel.sinks) {
    if (sink.kind == plugin::SinkKind::store) continue;
    tables_.push_back({plan.kernel.access(sink.access).buffer, plan.kernel.dtype(sink.access),
                       sink.part, plan.geometry.count(sink.access), block_size_,
                       index_array(plan, sink)});
    block_size_ += padded_to_cache_lines(tables_.back().count);
  }
  blocks_ = Blocks(plan.shared < 0 ? 1 : plan.trips(plan.shared), work_, 32.0 * block_size_);
}

std::optional<BlockTables::IndexArray> BlockTables::index_array(const Plan& plan,
                                                                const plugin::Sink& sink) {
  if (sink.index == plugin::no_value || plan.shared < 0) return std::nullopt;
  const plugin::Value& index = plan.kernel.value(sink.index);
  const plugin::Geometry& geometry = plan.geometry;
  if (index.op != plugin::Op::load || index.operands[0] != plugin::no_value ||
      index.axes != plugin::axis_bit(plan.shared) ||
      geometry.stride(index.access, plan.shared) != 1)
    return std::nullopt;
  const DType dtype = plan.kernel.dtype(index.access);
  if (dtype != int32 && dtype != int64) return std::nullopt;
  return IndexArray{plan.kernel.access(index.access).buffer,
                    dtype,
                    geometry.offset(index.access),
                    geometry.extent(plan.shared),
                    geometry.step(sink.access),
                    address_span(plan.kernel, geometry, sink.access)};
}

BlockTables::Range BlockTables::touched(const Table& table, void* const* buffers,
                                        Range trips) const {
  if (!table.index || blocks_.count() == 1) return {0, table.count};
  const IndexArray& index = *table.index;
  const auto bounds_in = [&](const auto* array) {
    return bounds(array + index.offset + trips.begin * lanes_,
                  array + index.offset + std::min(trips.end * lanes_, index.length),
                  (table.count * 3 / 4 - index.reach) / index.step);
  };
  const auto found = index.dtype == int32
                         ? bounds_in(static_cast<const std::int32_t*>(buffers[index.buffer]))
                         : bounds_in(static_cast<const int64_t*>(buffers[index.buffer]));
  if (!found) return {0, table.count};
  const int64_t last = found->second * index.step + index.reach - 1;
  return {found->first * index.step / merged_run * merged_run,
          std::min((last / merged_run + 1) * merged_run, table.count)};
}

template <class T>
void BlockTables::merge(const Table& table, const double* first, const Range* ranges,
                        T* results) const {
  const int64_t parts = is_complex(table.dtype) ? 2 : 1;
  const auto merge_runs = [&](int64_t begin, int64_t end) {
    for (int64_t start = begin * merged_run; start < end * merged_run; start += merged_run) {
      const int64_t count = std::min(merged_run, table.count - start);
      std::array<double, merged_run> sums{}, lost{};
      for (int64_t block = 0; block < blocks_.count(); ++block) {
        if (start < ranges[block].begin || start >= ranges[block].end) continue;
        for (int64_t i = 0; i < count; ++i)
          add_compensated(sums[i], lost[i], first[block * block_size_ + start + i]);
      }
      for (int64_t i = 0; i < count; ++i)
        results[(start + i) * parts + table.part] =
            static_cast<T>(compensated_total(sums[i], lost[i]));
    }
  };
  context_.parallel_for((table.count - 1) / merged_run + 1, 4.0 * blocks_.count() * table.count,
                        std::cref(merge_runs));
}

void BlockTables::launch(void* const* buffers, const Run& run) const {
  // One block of float64 needs no memory but its results.
  const auto is_direct = [&](const Table& table) {
    return blocks_.count() == 1 && table.dtype == float64;
  };
  std::optional<Scratch> scratch;
  std::vector<Range> ranges;
  if (!std::ranges::all_of(tables_, is_direct)) {
    scratch.emplace(context_.allocator(), blocks_.count() * block_size_ * sizeof(double));
    ranges.resize(tables_.size() * blocks_.count());
  }
  const auto memory_of = [&](const Table& table, int64_t block) {
    return is_direct(table)
               ? static_cast<double*>(buffers[table.buffer])
               : reinterpret_cast<double*>(scratch->data()) + block * block_size_ + table.start;
  };
  const auto run_blocks = [&](int64_t begin, int64_t end) {
    std::array<double*, most_tables> starts;
    for (int64_t block = begin; block < end; ++block) {
      const Range trips{blocks_.first_trip(block), blocks_.first_trip(block + 1)};
      for (std::size_t i = 0; i < tables_.size(); ++i) {
        const Range range = touched(tables_[i], buffers, trips);
        starts[i] = memory_of(tables_[i], block);
        std::fill(starts[i] + range.begin, starts[i] + range.end, 0.0);
        if (scratch) ranges[i * blocks_.count() + block] = range;
      }
      run(starts.data(), trips.begin, trips.end);
    }
  };
  blocks_.count() == 1 ? run_blocks(0, 1)
                       : context_.parallel_for(blocks_.count(), work_, std::cref(run_blocks));
  for (std::size_t i = 0; i < tables_.size(); ++i) {
    const Table& table = tables_[i];
    if (is_direct(table)) continue;
    void* buffer = buffers[table.buffer];
    real_dtype(table.dtype) == float32
        ? merge(table, memory_of(table, 0), &ranges[i * blocks_.count()],
                static_cast<float*>(buffer))
        : merge(table, memory_of(table, 0), &ranges[i * blocks_.count()],
                static_cast<double*>(buffer));
  }
}

}  // namespace bk::cpu::native
