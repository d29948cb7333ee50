// The readable account of a compiled program.

#include <fmt/core.h>

#include <map>
#include <ostream>

#include "bk/plugin/extensions.hpp"
#include "src/transform/listings.hpp"
#include "src/transform/program.hpp"

namespace bk {
namespace detail {

std::string Program::list_buffers(const Launch& launch) const {
  constexpr std::array<std::string_view, 4> kinds{"workspace", "argument", "constant", "result"};
  std::string text = fmt::format("{}{}{}, {} bytes moved{}\n", launch.call,
                                 !launch.call.empty() && launch.has_kernel() ? ", then " : "",
                                 launch.has_kernel() ? "kernel" : "", launch.bytes,
                                 launch.beside_next ? ", at the same time as the next" : "");
  for (std::size_t i = 0; i < launch.locations.size(); ++i) {
    const BufferLocation& location = launch.locations[i];
    const std::string where = location.kind == BufferLocation::Kind::arena
                                  ? fmt::format("at {}", location.offset)
                                  : std::to_string(location.number);
    text +=
        fmt::format("  b{} is {} {}\n", i, kinds[static_cast<std::size_t>(location.kind)], where);
  }
  for (std::size_t i = 0; i < launch.fused.scalars.size(); ++i)
    text += fmt::format("  s{} is argument {}\n", i, launch.fused.scalars[i].argument);
  return text;
}

std::string Program::list_memory_plan() const {
  std::string text = fmt::format("workspace: {} bytes\n", arena_bytes_);
  for (std::size_t i = 0; i < launches_.size(); ++i)
    text += fmt::format("launch {}: {}", i, list_buffers(launches_[i]));
  return text;
}

CompileReport Program::report() const {
  CompileReport report{.workspace_bytes = arena_bytes_};
  for (const Allocation& allocation : allocations_) {
    report.result_bytes +=
        element_count(allocation.shape) * static_cast<std::int64_t>(itemsize(allocation.dtype));
  }
  report.fallbacks.assign(op_fallbacks_.begin(), op_fallbacks_.end());
  for (const Launch& launch : launches_) {
    const auto* explained = dynamic_cast<const plugin::Explained*>(launch.work.get());
    const auto [executor, reason] = explained != nullptr
                                        ? explained->explain()
                                        : plugin::Explained::Explanation{device_.info().id};
    report.executors.push_back(executor);
    if (!reason.empty()) {
      report.fallbacks.push_back(
          fmt::format("launch {} runs on {}, since {}", report.launches, executor, reason));
    }
    report.kernels += launch.call.empty() ? 1 : 0;
    report.moved_bytes += launch.bytes;
    report.listing += fmt::format("launch {}: {}", report.launches++, list_buffers(launch));
    if (launch.has_kernel()) report.listing += "  " + to_string(launch.fused.kernel);
    if (launch.routine) report.listing += list_routine(*launch.routine, "  ");
  }
  return report;
}

}  // namespace detail

std::ostream& operator<<(std::ostream& stream, const CompileReport& report) {
  if (report.traces > 1) {
    stream << fmt::format(
        "traces: {}, one for each new integer, bool, enum, shape, layout or dtype of the "
        "arguments\n",
        report.traces);
  }
  stream << fmt::format(
      "launches: {}, of which kernels: {}\nbytes: {} of results, {} of workspace, {} "
      "moved\n{}",
      report.launches, report.kernels, report.result_bytes, report.workspace_bytes,
      report.moved_bytes, report.listing);
  std::map<std::string, int> counts;
  for (const std::string& executor : report.executors) ++counts[executor];
  for (const auto& [executor, count] : counts)
    stream << fmt::format("launches on {}: {}\n", executor, count);
  for (const std::string& fallback : report.fallbacks) stream << "fallback: " << fallback << '\n';
  return stream;
}

}  // namespace bk
