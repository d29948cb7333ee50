// bk devices.

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "report.hpp"

namespace bk::cli {

void run_devices(const CommonOptions& common) {
  std::vector<BackendStatus> backends = list_backends(common.settings);
  if (common.settings.backend) {
    const std::string id = info(open_device(common.settings)).id;
    std::erase_if(backends, [&](const BackendStatus& backend) {
      return !id.starts_with(backend.name + ":");
    });
  }

  Json listed = Json::array();
  std::vector<Row> rows{{"device", "name", "memory", "capability", "threads"}};
  for (const BackendStatus& backend : backends) {
    Json devices = Json::array();
    for (const DeviceInfo& device : backend.devices) {
      devices.push_back({{"id", device.id},
                         {"name", device.name},
                         {"memory_bytes", device.memory_bytes},
                         {"capability", device.capability},
                         {"threads", device.threads}});
      rows.push_back({device.id, device.name,
                      fmt::format("{:.1f} GiB", static_cast<double>(device.memory_bytes) * 0x1p-30),
                      device.capability, std::to_string(device.threads)});
    }
    const bool starts = backend.problem.empty();
    listed.push_back({{"name", backend.name},
                      {"devices", devices},
                      {"problem", starts ? Json() : Json(backend.problem)}});
    if (!starts) rows.push_back({backend.name, "cannot start: " + backend.problem});
  }
  common.json ? print_json({{"backends", listed}}) : print_table(rows);
}

}  // namespace bk::cli
