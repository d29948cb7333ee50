// bk matrix: the timed matrix jobs.

#include "bk/workloads/matrix.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>

#include "bar_chart.hpp"
#include "bk/bk.hpp"
#include "commands.hpp"
#include "outputs.hpp"
#include "report.hpp"
#include "values.hpp"

namespace bk::cli {
namespace {

/// The most operations that are worth waiting for in scalar code.
constexpr double max_scalar_operations = 3e8;

struct Timing {
  std::string job;
  Shape shape;
  std::string backend;
  std::optional<double> seconds;  ///< Absent if it was skipped.
};

/// One computation on host arrays, as a plain loop and on a backend.
template <class T>
struct Job {
  std::string name;
  Shape shape;
  double operations;
  std::int64_t result_columns;
  std::int64_t result_rows;
  std::function<void(std::int64_t row, T* result)> host_row;
  std::function<Tensor(const Backend&)> on_backend;
  double tolerance = 0;  ///< Relative. It is 0 wherever every intermediate value is exact.
};

template <class T>
void time_job(const Job<T>& job, const std::vector<Backend>& backends,
              std::vector<Timing>& timings) {
  // Where the whole loop would be too slow, it gives evenly spaced rows to check against.
  const auto gap = static_cast<std::int64_t>(job.operations / max_scalar_operations) + 1;
  std::vector<T> expected(static_cast<std::size_t>(job.result_rows * job.result_columns));
  const double host_seconds = median_seconds([&] {
    for (std::int64_t row = 0; row < job.result_rows; row += gap)
      job.host_row(row, expected.data() + row * job.result_columns);
  });
  timings.push_back(
      {job.name, job.shape, "host loop", gap == 1 ? std::optional(host_seconds) : std::nullopt});

  for (const Backend& backend : backends) {
    Timing& timing = timings.emplace_back(Timing{job.name, job.shape, info(backend).id, {}});
    if (gap > 1 && timing.backend.starts_with("reference:") && backends.size() > 1) continue;
    std::vector<T> result(expected.size());
    timing.seconds = median_seconds([&] { job.on_backend(backend).copy_to(std::span(result)); });
    for (std::int64_t row = 0; row < job.result_rows; row += gap) {
      for (std::int64_t i = row * job.result_columns; i < (row + 1) * job.result_columns; ++i) {
        if (std::abs(result[i] - expected[i]) <= job.tolerance * expected[i]) continue;
        throw Error(fmt::format("{} on {} is wrong: element {} is {}, and the host loop gives {}",
                                job.name, timing.backend, i, result[i], expected[i]));
      }
    }
  }
}

template <class T>
std::vector<Timing> time_jobs(const std::optional<Shape>& given,
                              const std::vector<Backend>& backends) {
  const Shape small = given.value_or(Shape{8, 8});
  const Shape shape = given.value_or(Shape{128, 128});
  const std::int64_t count = shape[0] * shape[1];
  constexpr double arrays_in_use = 8;
  if (static_cast<double>(count) * sizeof(T) * arrays_in_use >
      static_cast<double>(info(open_device({.backend = "reference"})).memory_bytes)) {
    throw MemoryError(fmt::format("out of memory: matrices of {} x {} do not fit on the host",
                                  shape[0], shape[1]));
  }
  const std::vector<int> integers = workloads::matrix_entries(2 * static_cast<std::size_t>(count));
  const std::vector<T> entries(integers.begin(), integers.end());
  const T* b = entries.data();
  const T* c = b + count;
  const auto send = [](const T* values, const Shape& sizes, const Backend& backend) {
    return asarray(std::span(values, static_cast<std::size_t>(sizes[0] * sizes[1])), sizes,
                   backend);
  };

  std::vector<Timing> timings;
  time_job<T>({"double", small, static_cast<double>(small[0] * small[1]), small[1], small[0],
               [&](std::int64_t row, T* result) {
                 for (std::int64_t i = 0; i < small[1]; ++i) result[i] = 2 * b[row * small[1] + i];
               },
               [&](const Backend& backend) {
                 return workloads::doubled(backend, send(b, small, backend));
               }},
              backends, timings);
  time_job<T>({"add in place", shape, static_cast<double>(count), shape[1], shape[0],
               [&](std::int64_t row, T* result) {
                 for (std::int64_t i = 0; i < shape[1]; ++i)
                   result[i] = b[row * shape[1] + i] + c[row * shape[1] + i];
               },
               [&](const Backend& backend) {
                 Tensor total = send(b, shape, backend);
                 workloads::add_in_place(backend, total, send(c, shape, backend));
                 return total;
               }},
              backends, timings);

  // Matrices that are not square are multiplied along their longer side.
  const std::int64_t side = std::min(shape[0], shape[1]);
  const std::int64_t inner = count / side;
  const bool exact = std::is_same_v<T, double> || 100 * inner <= (1 << 24);
  std::vector<double> sums;
  time_job<T>({"product",
               {side, inner},
               static_cast<double>(count) * static_cast<double>(side),
               side,
               side,
               [&](std::int64_t row, T* result) {
                 sums.assign(static_cast<std::size_t>(side), 0);
                 for (std::int64_t k = 0; k < inner; ++k) {
                   for (std::int64_t i = 0; i < side; ++i)
                     sums[i] += b[row * inner + k] * c[k * side + i];
                 }
                 std::copy(sums.begin(), sums.end(), result);
               },
               [&](const Backend& backend) {
                 return workloads::product(backend, send(b, {side, inner}, backend),
                                           send(c, {inner, side}, backend));
               },
               exact ? 0 : 1e-4},
              backends, timings);
  return timings;
}

std::vector<Backend> chosen_backends(const Settings& given) {
  if (given.backend) return {Backend(given)};
  std::vector<Backend> backends;
  Settings settings = given;
  for (const BackendStatus& backend : list_backends(given)) {
    for (const DeviceInfo& device : backend.devices) {
      settings.backend = device.id;
      backends.emplace_back(settings);
    }
  }
  return backends;
}

}  // namespace

void run_matrix(const CommonOptions& common, const MatrixOptions& options) {
  if (!options.plot.empty() && extension_of(options.plot) != ".svg")
    throw UsageError("--plot: " + options.plot.string() + " must end in .svg");
  check_output("--plot", options.plot);
  const std::vector<Backend> backends = chosen_backends(common.settings);
  const DType dtype = backends.front().all_bk_type();
  const std::vector<Timing> timings = dtype == float32 ? time_jobs<float>(options.shape, backends)
                                                       : time_jobs<double>(options.shape, backends);

  Json listed = Json::array();
  std::vector<Row> rows{{"job", "size", "backend", "time", "check"}};
  std::vector<Panel> panels;
  for (const Timing& timing : timings) {
    const std::string size = fmt::format("{} x {}", timing.shape[0], timing.shape[1]);
    Json& entry = listed.emplace_back(Json{{"job", timing.job},
                                           {"rows", timing.shape[0]},
                                           {"columns", timing.shape[1]},
                                           {"backend", timing.backend}});
    if (!timing.seconds) {
      entry["skipped"] = "too slow at this size";
      rows.push_back({timing.job, size, timing.backend, "skipped: too slow at this size"});
      continue;
    }
    entry["seconds"] = *timing.seconds;
    rows.push_back({timing.job, size, timing.backend, format_seconds(*timing.seconds),
                    timing.backend == "host loop" ? "-" : "passed"});
    const std::string title = timing.job + ", " + size;
    if (panels.empty() || panels.back().title != title) panels.push_back({title, {}});
    panels.back().bars.push_back({timing.backend, *timing.seconds});
  }

  if (!options.plot.empty()) {
    const std::string chart =
        bar_chart(fmt::format("Time for each job in {}, transfers included", name(dtype)), panels);
    save_outputs([&] { write_atomically(options.plot, [&](std::ostream& out) { out << chart; }); });
  }
  if (common.json) return print_json({{"precision", name(dtype)}, {"timings", listed}});
  print_table(rows);
  std::cout << fmt::format("\nIn {}. Times include the transfers to and from the backend.\n",
                           name(dtype));
  if (!options.plot.empty()) std::cout << "wrote " << options.plot.string() << '\n';
}

}  // namespace bk::cli
