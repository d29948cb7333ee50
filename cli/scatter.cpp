// bk scatter.

#include <fmt/core.h>

#include <cfloat>
#include <iostream>
#include <nlohmann/json.hpp>

#include "bk/bk.hpp"
#include "commands.hpp"
#include "images/files.hpp"
#include "outputs.hpp"
#include "progress.hpp"
#include "report.hpp"
#include "values.hpp"

namespace bk::cli {
namespace {

Tensor load_mask(const ImageFile& file, const Tensor& images) {
  const std::filesystem::path& path = file.path;
  Tensor mask = load_image(file, images.device()).values;
  if (mask.shape(-2) != images.shape(-2) || mask.shape(-1) != images.shape(-1))
    throw FileError(fmt::format("{}: the mask is {}, and the image {}", path.string(),
                                to_string(mask.shape()), to_string(images.shape())));
  if (!all(isfinite(mask) & (mask >= 0)).item<bool>())
    throw FileError(path.string() + ": a mask's weights must be finite, and 0 or more");
  if (!all(any(mask, {-2, -1})).item<bool>())
    throw FileError(path.string() + ": the mask is 0 everywhere");
  return mask;
}

Tensor used_pixels(const Tensor& mask) {
  return mask.has_value() ? any(reshape(mask, {-1, mask.shape(-2), mask.shape(-1)}), 0)
                          : Tensor(true);
}

bool is_constant(const Tensor& images, const Tensor& mask) {
  const Tensor used = used_pixels(mask), least = min(where(used, images, HUGE_VAL), {-2, -1});
  return any(isfinite(least) & (least == max(where(used, images, -HUGE_VAL), {-2, -1})))
      .item<bool>();
}

void check_image(const std::filesystem::path& path, const Tensor& images, const Tensor& mask) {
  const std::int64_t height = images.shape(-2), width = images.shape(-1);
  if (workloads::scattering_scales(height, width) == 0) {
    throw FileError(fmt::format(
        "{}: the image is too small: it has {} rows and {} columns, and needs 9 of each{}",
        path.string(), height, width,
        images.ndim() == 3 && width <= 4
            ? ". The first of three axes counts images, and there is none for colour"
            : ""));
  }
  const Tensor bad = used_pixels(mask) & !isfinite(images);
  if (const auto count = sum(bad).item<std::int64_t>(); count > 0) {
    const auto first = argmax(bad).item<std::int64_t>();
    throw FileError(fmt::format(
        "{}: the image is not finite at {} pixel{}, the first in row {} and column {}, counted "
        "from 0. Fill such pixels, or for stats give them no weight in a --mask",
        path.string(), count, count == 1 ? "" : "s", first / width % height, first % width));
  }
  if (is_constant(images, mask))
    throw FileError(path.string() + ": the image is constant, so it has no texture");
}

Backend backend_for(const Settings& settings, DType usual) {
  return Backend(resolve(settings, {.precision = usual}));
}

}  // namespace

void scatter_stats(const CommonOptions& common, const ScatterOptions& options) {
  check_extension("--out", options.out, {".npz"});
  check_output("--out", options.out);
  const Backend backend = backend_for(common.settings, float64);
  const Tensor images = load_image({options.image, options.hdu}, backend).values;
  workloads::ScatteringOptions chosen = options.statistics;
  if (!options.mask.empty()) chosen.mask = load_mask({options.mask, options.mask_hdu}, images);
  check_image(options.image, images, chosen.mask);
  if (is_constant(backend.bk_cast(images), chosen.mask))
    throw FileError(fmt::format(
        "{}: in {} the image is constant. Subtract its mean, or use --precision float64",
        options.image.string(), backend.all_type()));
  const auto [values, errors] = compile([&](const Tensor& x) {
    const workloads::Scattering s = workloads::scattering(backend, x, chosen);
    return std::pair(s.values, s.errors);
  })(images);

  std::map<std::string, Tensor> members;
  std::vector<Row> rows{{"statistic", "shape", "largest size", "largest error"}};
  Json shapes;
  bool finite = true, underflows = false;
  // Errors come from their squares.
  const double min_error = std::sqrt(values[0].dtype() == float32 ? FLT_MIN : DBL_MIN);
  for (std::size_t order = 0; order < values.size(); ++order) {
    const std::string name = fmt::format("S{}", order);
    members[name] = values[order];
    members["sigma" + name] = errors[order];
    finite = finite && all(isfinite(errors[order])).item<bool>();
    underflows = underflows || max(errors[order]).item<double>() < min_error;
    shapes[name] = std::vector(values[order].shape().begin(), values[order].shape().end());
    rows.push_back({name, to_string(values[order].shape()),
                    fmt::format("{:.6g}", max(abs(values[order])).item<double>()),
                    fmt::format("{:.3g}", max(errors[order]).item<double>())});
  }
  if (!finite) {
    std::cerr << "bk: warning: some statistics are not finite. The values "
              << (options.mask.empty() ? "are" : "may be") << " too large for "
              << backend.all_type()
              << (options.mask.empty() ? "\n"
                                       : ", or a mask may have no weight inside the edge at a "
                                         "coarse scale: try fewer --scales, or --no-edge\n");
  }
  if (underflows)
    std::cerr << "bk: warning: some errors are too small for " << backend.all_type()
              << ". If the values are tiny, scale the image up\n";
  if (!options.out.empty()) save_outputs([&] { save_npz(options.out, members); });
  if (common.json) {
    return print_json({{"backend", info(backend).id},
                       {"precision", backend.all_type()},
                       {"scales", values[1].shape(2)},
                       {"orientations", chosen.orientations},
                       {"shapes", shapes},
                       {"out", options.out.empty() ? Json() : Json(options.out.string())}});
  }
  std::cout << fmt::format("scatter: {} x {} pixels, {} scales and {} orientations, {} on {}\n",
                           images.shape(-1), images.shape(-2), values[1].shape(2),
                           chosen.orientations, backend.all_type(), info(backend).id);
  print_table(rows);
  if (!options.out.empty()) std::cout << "wrote " << options.out.string() << '\n';
}

void scatter_synthesize(const CommonOptions& common, const ScatterOptions& options) {
  check_image_output("--out", options.out);
  check_output("--out", options.out);
  const Backend backend = backend_for(common.settings, float32);
  Image original = load_image({options.image, options.hdu}, backend);
  Tensor& target = original.values;
  if (target.ndim() == 3 && target.shape(0) == 1) target = target[0];
  check_image(options.image, target, {});
  if (target.ndim() == 3)
    throw FileError(fmt::format("{}: it holds {} images, and synthesize takes one",
                                options.image.string(), target.shape(0)));
  backend.bk_random_seed(options.seed);

  workloads::Synthesis result;
  const double seconds = seconds_of([&] {
    Progress progress;
    const auto report = [&](const workloads::SynthesisLevel& level, double done) {
      progress.update(
          std::llround(100 * done), 100,
          fmt::format(", {} x {}, loss {:.4g}", level.size[1], level.size[0], level.loss));
    };
    const workloads::ScatteringOptions& chosen = options.statistics;
    result = workloads::synthesize(backend, target,
                                   {chosen.orientations, chosen.shared, chosen.edge, options.levels,
                                    options.iterations, report});
  });
  original.header.cards.push_back(
      fmt::format("HISTORY Synthetic pixels, by bk scatter synthesize --seed {}", options.seed));
  save_outputs([&] { save_image(options.out, result.image, original); });

  Json levels = Json::array();
  std::vector<Row> rows{{"size", "iterations", "first loss", "last loss"}};
  for (const workloads::SynthesisLevel& level : result.levels) {
    levels.push_back({{"width", level.size[1]},
                      {"height", level.size[0]},
                      {"iterations", level.iterations},
                      {"initial_loss", level.initial_loss},
                      {"loss", level.loss}});
    rows.push_back({fmt::format("{} x {}", level.size[1], level.size[0]),
                    std::to_string(level.iterations), fmt::format("{:.4g}", level.initial_loss),
                    fmt::format("{:.4g}", level.loss)});
  }
  const double loss = result.levels.back().loss;
  if (common.json) {
    return print_json({{"backend", info(backend).id},
                       {"precision", backend.all_type()},
                       {"seed", options.seed},
                       {"seconds", seconds},
                       {"noise_loss", result.noise_loss},
                       {"loss", loss},
                       {"levels", levels},
                       {"out", options.out.string()}});
  }
  print_table(rows);
  std::cout << fmt::format(
      "The loss is {:.4g}, where that of noise is {:.4g}. It took {} in {} on {}\nwrote {}\n", loss,
      result.noise_loss, format_seconds(seconds), backend.all_type(), info(backend).id,
      options.out.string());
}

}  // namespace bk::cli
