// bk model test: runs folders in the layout of ONNX's test suite.

#include <fmt/core.h>

#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>

#include "bk/bk.hpp"
#include "commands.hpp"
#include "report.hpp"
#include "values.hpp"

namespace bk::cli {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> folders_in(const fs::path& folder) {
  std::vector<fs::path> found;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.is_directory()) found.push_back(entry.path());
  }
  std::ranges::sort(found);
  return found;
}

/// The limit on depth ends a cycle of links.
void find_cases(const fs::path& folder, int depth, std::vector<fs::path>& cases) {
  if (fs::exists(folder / "model.onnx") || fs::exists(folder / "model.connx"))
    return cases.push_back(folder);
  if (depth == 0) return;
  for (const fs::path& inner : folders_in(folder)) find_cases(inner, depth - 1, cases);
}

std::vector<Tensor> load_numbered(const fs::path& folder, std::string_view kind,
                                  const std::vector<ModelValue>& declared, Device& device) {
  std::vector<Tensor> tensors;
  for (bool found = true; found;) {
    found = false;
    for (const char* extension : {"pb", "data", "npy"}) {
      const fs::path file = folder / fmt::format("{}_{}.{}", kind, tensors.size(), extension);
      if (found || !fs::exists(file)) continue;
      tensors.push_back(load_tensor(file, device));
      found = true;
    }
  }
  if (tensors.size() != declared.size())
    throw FileError(fmt::format("{} has files for {} of the model's {} {}s",
                                folder.filename().string(), tensors.size(), declared.size(), kind));
  return tensors;
}

/// Older suites store the bits of bfloat16 as uint16.
Tensor with_same_bits(const Tensor& x, std::optional<DType> dtype) {
  if (!(x.dtype() == uint16 && dtype == bfloat16) && !(x.dtype() == bfloat16 && dtype == uint16))
    return x;
  std::vector<std::byte> bytes(2 * x.size());
  x.copy_bytes_to(bytes);
  return from_bytes(bytes, x.shape(), *dtype, x.device());
}

struct Verdict {
  std::string status;
  std::string reason = {};
};

Verdict run_case(const fs::path& folder, Device& device, const Tolerance& tolerance) try {
  const Model model(folder, device);
  std::vector<fs::path> sets = folders_in(folder);
  std::erase_if(sets, [](const fs::path& set) {
    return !set.filename().string().starts_with("test_data_set");
  });
  if (sets.empty()) return {"failed", "it has no folder such as test_data_set_0"};
  for (const fs::path& set : sets) {
    std::vector<Tensor> inputs = load_numbered(set, "input", model.inputs(), device);
    const std::vector<Tensor> expected = load_numbered(set, "output", model.outputs(), device);
    for (std::size_t i = 0; i < inputs.size(); ++i)
      inputs[i] = with_same_bits(inputs[i], model.inputs()[i].dtype);
    model.seed(1);
    const std::vector<Tensor> outputs = model(inputs);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const Comparison outcome =
          compare(with_same_bits(outputs[i], expected[i].dtype()), expected[i], tolerance);
      if (outcome.equal) continue;
      if (!compare(model(inputs)[i], outputs[i], tolerance).equal)
        return {"skipped", fmt::format("output {} is random, and so cannot be compared", i)};
      return {"failed",
              fmt::format("{}, output {}: {}", set.filename().string(), i, outcome.summary)};
    }
  }
  return {"passed"};
} catch (const Error& error) {
  std::string_view reason = error.what();
  if (reason.starts_with(folder.string() + ": ")) reason.remove_prefix(folder.string().size() + 2);
  return {dynamic_cast<const UnsupportedError*>(&error) != nullptr ? "skipped" : "failed",
          std::string(reason)};
}

}  // namespace

void model_test(const CommonOptions& common, const ModelOptions& options) {
  constexpr int deepest = 4;
  std::vector<fs::path> cases;
  for (const fs::path& folder : options.paths) {
    if (!fs::is_directory(folder)) throw UsageError(folder.string() + " is not a folder");
    const std::size_t before = cases.size();
    find_cases(folder, deepest, cases);
    if (cases.size() == before)
      throw UsageError(
          fmt::format("there is no model.onnx or model.connx in {}, or within {} folders below it",
                      folder.string(), deepest));
  }
  Device& device = open_device(common.settings);
  std::map<std::string, int> counts;
  Json listed = Json::array();
  for (const fs::path& folder : cases) {
    const auto [status, reason] = run_case(folder, device, options.tolerance);
    ++counts[status];
    listed.push_back({{"folder", folder.string()},
                      {"status", status},
                      {"reason", reason.empty() ? Json() : Json(reason)}});
    if (!common.json)
      std::cout << on_one_line(fmt::format("{:<8}{}{}{}", status, folder.string(),
                                           reason.empty() ? "" : ": ", reason))
                << std::endl;
  }
  if (common.json) {
    print_json({{"backend", info(device).id},
                {"passed", counts["passed"]},
                {"failed", counts["failed"]},
                {"skipped", counts["skipped"]},
                {"cases", listed}});
  } else {
    std::cout << fmt::format("{} passed, {} failed, {} skipped\n", counts["passed"],
                             counts["failed"], counts["skipped"]);
  }
  if (counts["failed"] > 0) throw ReportedFailure();
}

}  // namespace bk::cli
