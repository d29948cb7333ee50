// bk model info and bk model run.

#include "bk/model.hpp"

#include <fmt/core.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "bk/ops/elementwise.hpp"
#include "commands.hpp"
#include "outputs.hpp"
#include "report.hpp"
#include "values.hpp"

namespace bk::cli {
namespace {

Json to_json(const ModelValue& value) {
  Json shape = value.shape ? Json::array() : Json();
  for (const std::int64_t size : value.shape.value_or(Shape()))
    shape.push_back(size < 0 ? Json() : Json(size));
  return {{"name", value.name},
          {"dtype", value.dtype ? Json(name(*value.dtype)) : Json()},
          {"shape", shape}};
}

/// Names in a model may be any text, so files go by position. There are none without --out.
std::vector<std::string> checked_output_files(const ModelOptions& options, std::size_t count) {
  std::vector<std::string> files;
  for (std::size_t i = 0; i < count && !options.out.empty(); ++i)
    files.push_back(options.out / fmt::format("output_{}.{}", i, options.format));
  check_output_folder("--out", options.out, files);
  return files;
}

}  // namespace

void model_info(const CommonOptions& common, const ModelOptions& options) {
  const Model model(options.model, open_device(common.settings));
  Json json{{"inputs", Json::array()}, {"outputs", Json::array()}};
  std::vector<Row> rows{{"value", "name", "form"}};
  for (const std::string kind : {"input", "output"}) {
    for (const ModelValue& value : kind == "input" ? model.inputs() : model.outputs()) {
      rows.push_back({fmt::format("{} {}", kind, json[kind + "s"].size()), on_one_line(value.name),
                      describe(value)});
      json[kind + "s"].push_back(to_json(value));
    }
  }
  common.json ? print_json(json) : print_table(rows);
}

void model_run(const CommonOptions& common, const ModelOptions& options) {
  const Model model(options.model, open_device(common.settings));
  const std::vector<std::string> files = checked_output_files(options, model.outputs().size());
  if (options.seed) model.seed(*options.seed);
  std::vector<Tensor> inputs, outputs;
  for (const std::filesystem::path& file : options.paths)
    inputs.push_back(load_tensor(file, model.device()));
  const double seconds = seconds_of([&] {
    outputs = model(inputs);
    synchronize(model.device());
  });

  Json listed = Json::array();
  std::vector<Row> rows{{"output", "form", options.out.empty() ? "values" : "file"}};
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    Tensor& y = outputs[i];
    // The .npy format has no bfloat16.
    if (y.dtype() == bfloat16 && options.format == "npy") y = astype(y, float32);
    const std::string& name = model.outputs()[i].name;
    listed.push_back(to_json({name, y.dtype(), y.shape()}));
    rows.push_back({on_one_line(name), describe(y), files.empty() ? to_string(y) : files[i]});
    if (!files.empty()) listed.back()["file"] = files[i];
  }
  if (!files.empty()) {
    const OutputFolder folder(options.out);
    save_outputs([&] {
      for (std::size_t i = 0; i < files.size(); ++i) save_tensor(files[i], outputs[i]);
    });
  }
  if (common.json)
    return print_json(
        {{"backend", info(model.device()).id}, {"seconds", seconds}, {"outputs", listed}});
  print_table(rows);
  std::cout << fmt::format("Compiled and run on {} in {}\n", info(model.device()).id,
                           format_seconds(seconds));
}

}  // namespace bk::cli
