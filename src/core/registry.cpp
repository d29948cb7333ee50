#include "src/core/registry.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <tuple>

#include "bk/plugin/fork.hpp"
#include "src/core/fail.hpp"
#include "src/core/modules.hpp"
#include "src/core/mpirun.hpp"

namespace bk {
namespace {

using detail::fail;

struct Registry {
  std::map<std::string, plugin::Module> modules{{"reference", detail::reference_module()}};
  std::map<std::tuple<std::string, int, int, bool, bool>, std::unique_ptr<Device>> devices;
};

/// Never destroyed: tensors with static storage free their memory through these devices at exit.
Registry& the_registry() {
  static auto& registry = *new Registry;
  return registry;
}

template <class Action>
auto with_registry(Action action) {
  Registry& registry = the_registry();
  const std::lock_guard lock(plugin::fork_safe_mutex<Registry>());
  return action(registry);
}

std::set<std::string> known_names() {
  std::set<std::string> names = detail::module_names();
  with_registry([&](Registry& registry) {
    for (const auto& [name, module] : registry.modules) names.insert(name);
  });
  return names;
}

std::optional<plugin::Module> find_module(const std::string& name) {
  auto module = with_registry([&](Registry& registry) {
    const auto found = registry.modules.find(name);
    return found == registry.modules.end() ? std::nullopt : std::optional(found->second);
  });
  if (!module && detail::module_names().contains(name)) {
    module = detail::load_module(name);
    with_registry([&](Registry& registry) { registry.modules.emplace(name, *module); });
  }
  return module;
}

plugin::Module require_module(const std::string& name) {
  const auto module = find_module(name);
  if (!module)
    fail<BackendError>("no libbk_backend_{}.so is beside the library or on BK_PLUGIN_PATH", name);
  return *module;
}

Device& start(const std::string& name, int index, const Settings& settings) {
  const std::string id = fmt::format("{}:{}", name, index);
  const std::tuple key{id, *settings.threads, *settings.memory_cache_mb, *settings.deterministic,
                       *settings.native_code};
  if (Device* open = with_registry([&](Registry& registry) { return registry.devices[key].get(); }))
    return *open;

  const plugin::Module module = require_module(name);
  if (const int count = module.device_count(); index >= count) {
    fail<BackendError>("there is no device {}; it has {}", index, count);
  }
  auto device = module.open({id, index, *settings.threads,
                             static_cast<std::size_t>(*settings.memory_cache_mb) << 20,
                             *settings.deterministic, *settings.native_code});
  return *with_registry([&](Registry& registry) {
    std::unique_ptr<Device>& entry = registry.devices[key];
    if (!entry) entry = std::move(device);
    return entry.get();
  });
}

BackendStatus status_of(const std::string& name, const Settings& settings) {
  BackendStatus status{.name = name};
  try {
    const int count = require_module(name).device_count();
    for (int index = 0; index < count; ++index)
      status.devices.push_back(start(name, index, settings).info());
    if (count == 0) status.problem = "it found no device";
  } catch (const Error& error) {
    status.problem = error.what();
  }
  return status;
}

/// The device that a backend's bare name means. The ranks on a host take its GPUs in turn.
int default_index(const std::string& name) {
  if (name != "cuda") return 0;
  return detail::mpirun_environment().place_on_host % std::max(detail::device_count(name), 1);
}

/// Tries one device alone, since each card that is opened loses memory to its context.
bool can_start(const std::string& name, const Settings& settings) {
  try {
    start(name, default_index(name), settings);
    return true;
  } catch (const Error&) {
    return false;
  }
}

std::string available(const Settings& settings) {
  std::string list;
  for (const std::string& name : known_names()) {
    if (can_start(name, settings)) list += (list.empty() ? "" : ", ") + name;
  }
  return list;
}

std::pair<std::string, int> parse_id(std::string id) {
  std::ranges::transform(id, id.begin(), [](unsigned char c) { return std::tolower(c); });
  const std::size_t colon = id.find(':');
  int index = 0;
  if (colon != std::string::npos) {
    const char* end = id.data() + id.size();
    const auto parsed = std::from_chars(id.data() + colon + 1, end, index);
    if (parsed.ec != std::errc{} || parsed.ptr != end || index < 0) {
      fail<BackendError>("backend \"{}\": a device number must follow the colon, as in cuda:0", id);
    }
    id.resize(colon);
  }
  return {id == "gpu" ? "cuda" : id, index};
}

}  // namespace

Device& open_device(const Settings& settings) {
  const Settings chosen = resolve(settings);
  auto [name, index] = parse_id(*chosen.backend);
  const bool numbered = chosen.backend->find(':') != std::string::npos;
  if (name == "auto") name = can_start("cuda", chosen) ? "cuda" : "cpu";
  try {
    return start(name, numbered ? index : default_index(name), chosen);
  } catch (const Error& error) {
    const bool known = name == "cpu" || name == "cuda" || known_names().contains(name);
    fail<BackendError>("backend \"{}\" {}: {}. Available: {}", *chosen.backend,
                       known ? "cannot start" : "is unknown", error.what(), available(chosen));
  }
}

Device& default_device() {
  static Device& device = open_device(detail::default_settings());
  return device;
}

DType default_precision() { return *detail::default_settings().precision; }

std::vector<BackendStatus> list_backends(const Settings& settings) {
  const Settings chosen = resolve(settings);
  std::set<std::string> names = known_names();
  names.insert({"cpu", "cuda"});
  std::vector<BackendStatus> statuses;
  statuses.reserve(names.size());
  for (const std::string& name : names) statuses.push_back(status_of(name, chosen));
  return statuses;
}

void plugin::register_backend(const std::string& name, const Module& module) {
  if (name.empty() || name == "auto" || parse_id(name).first != name) {
    fail<ValueError>("register_backend: \"{}\" is not a lower-case name that is free for use",
                     name);
  }
  bk::detail::check_contract(fmt::format("register_backend: \"{}\"", name), module);
  if (!with_registry(
          [&](Registry& registry) { return registry.modules.emplace(name, module).second; })) {
    fail<ValueError>("register_backend: there is already a backend named \"{}\"", name);
  }
}

const Settings& detail::default_settings() {
  static const Settings settings = resolve();
  return settings;
}

int detail::device_count(const std::string& name) { return require_module(name).device_count(); }

Device& detail::host_device() {
  static Device& device =
      start("reference", 0,
            {.threads = 0, .memory_cache_mb = 0, .deterministic = false, .native_code = false});
  return device;
}

}  // namespace bk
