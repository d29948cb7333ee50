// Backends, their properties and their devices.

#include "src/c_api/handles.hpp"

using namespace bk;
using namespace bk::detail::c_api;

struct BkDeviceList {
  /// Each device, or else a backend that cannot start, with its problem.
  std::vector<std::pair<DeviceInfo, std::string>> value;
};

namespace {

BkDeviceInfo described(const DeviceInfo& device, const char* problem) {
  return {device.id.c_str(),   device.name.c_str(), device.capability.c_str(), problem,
          device.memory_bytes, device.threads,      device.host_memory};
}

}  // namespace

BkStatus bk_device_list_create(BkDeviceList** result) {
  return created(__func__, result, [] {
    decltype(BkDeviceList::value) devices;
    for (const BackendStatus& backend : list_backends()) {
      for (const DeviceInfo& device : backend.devices) devices.emplace_back(device, "");
      if (!backend.problem.empty())
        devices.emplace_back(DeviceInfo{.id = backend.name}, backend.problem);
    }
    return devices;
  });
}

BkStatus bk_device_list_count(const BkDeviceList* list, size_t* count) {
  return guarded(__func__, [&] { BK_NEED(count) = BK_VALUE(list).size(); });
}

BkStatus bk_device_list_get(const BkDeviceList* list, size_t index, BkDeviceInfo* info) {
  return guarded(__func__, [&] {
    const auto& [device, problem] = entry(BK_VALUE(list), index);
    BK_NEED(info) = described(device, problem.c_str());
  });
}

void bk_device_list_destroy(BkDeviceList* list) { delete list; }

BkStatus bk_backend_create(const char* name, BkDType precision, int threads, BkBackend** result) {
  return created(__func__, result, [&] {
    Settings settings{.precision = optional_dtype(precision)};
    if (name != nullptr) settings.backend = name;
    if (threads != -1) settings.threads = threads;
    return Backend(settings);
  });
}

BkStatus bk_backend_info(const BkBackend* backend, BkDeviceInfo* info) {
  return guarded(__func__, [&] { BK_NEED(info) = described(bk::info(BK_VALUE(backend)), ""); });
}

BkStatus bk_backend_synchronize(const BkBackend* backend) {
  return guarded(__func__, [&] { synchronize(BK_VALUE(backend)); });
}

void bk_backend_destroy(BkBackend* backend) { delete backend; }

BkStatus bk_backend_all_type(const BkBackend* backend, const char** name) {
  return guarded(__func__, [&] {
    BK_NEED(name) = bk_dtype_name(static_cast<BkDType>(BK_VALUE(backend).all_bk_type()));
  });
}

BkStatus bk_backend_all_bk_type(const BkBackend* backend, BkDType* dtype) {
  return guarded(__func__,
                 [&] { BK_NEED(dtype) = static_cast<BkDType>(BK_VALUE(backend).all_bk_type()); });
}

BkStatus bk_backend_all_cbk_type(const BkBackend* backend, BkDType* dtype) {
  return guarded(__func__,
                 [&] { BK_NEED(dtype) = static_cast<BkDType>(BK_VALUE(backend).all_cbk_type()); });
}

BkStatus bk_backend_ngpu(const BkBackend* backend, size_t* count) {
  return guarded(__func__, [&] { BK_NEED(count) = BK_NEED(backend).gpulist.size(); });
}

BkStatus bk_backend_gpulist(const BkBackend* backend, size_t index, const char** name) {
  return guarded(__func__, [&] { BK_NEED(name) = entry(BK_NEED(backend).gpulist, index).c_str(); });
}

BkStatus bk_device(const BkBackend* backend, const char* name, BkBackend** result) {
  return created(__func__, result, [&] { return BK_VALUE(backend).bk_device(&BK_NEED(name)); });
}
