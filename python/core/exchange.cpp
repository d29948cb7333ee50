// DLPack's capsules, through which arrays pass to and from other libraries.

#include <dlpack/dlpack.h>

#include "calls.hpp"

namespace bk::python {
namespace {

/// DLPack 1's DLManagedTensorVersioned, which older headers lack.
struct Versioned {
  static constexpr const char* capsule = "dltensor_versioned";
  static constexpr std::uint64_t read_only = 1;

  std::uint32_t major = 1;
  std::uint32_t minor = 0;
  void* manager_ctx;
  void (*deleter)(Versioned*);
  std::uint64_t flags;
  DLTensor dl_tensor;
};

constexpr const char* plain_capsule = "dltensor";

/// The deleter of a description that stands for one of the other kind.
template <class Inner, class Outer>
void delete_both(Outer* outer) {
  auto* inner = static_cast<Inner*>(outer->manager_ctx);
  if (inner->deleter != nullptr) inner->deleter(inner);
  delete outer;
}

/// A consumer renames the capsule when it takes over the contents.
template <class Managed, const char* const& name>
nb::object capsule_of(Managed* managed) {
  return nb::steal(PyCapsule_New(managed, name, [](PyObject* capsule) {
    if (PyCapsule_IsValid(capsule, name) == 0) return;
    auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(capsule, name));
    unused->deleter(unused);
  }));
}

nb::object export_capsule(In x, bool versioned, bool copied) {
  DLManagedTensor* plain = [&] {
    const Unlocked unlocked(is_large(x.size()));
    return to_dlpack(x);
  }();
  if (!versioned) return capsule_of<DLManagedTensor, plain_capsule>(plain);
  constexpr std::uint64_t is_copied = 2;
  return capsule_of<Versioned, Versioned::capsule>(
      new Versioned{.manager_ctx = plain,
                    .deleter = delete_both<DLManagedTensor>,
                    .flags = copied ? is_copied : Versioned::read_only,
                    .dl_tensor = plain->dl_tensor});
}

Tensor import_capsule(nb::handle capsule, DeviceArgument place) {
  PyObject* raw = capsule.ptr();
  if (PyCapsule_IsValid(raw, plain_capsule) != 0) {
    Tensor x = from_dlpack(static_cast<DLManagedTensor*>(PyCapsule_GetPointer(raw, plain_capsule)),
                           device_of(place));
    PyCapsule_SetName(raw, "used_dltensor");
    return x;
  }
  if (PyCapsule_IsValid(raw, Versioned::capsule) == 0)
    throw TypeError("from_dlpack: this is no DLPack capsule, or it has been used");
  auto* given = static_cast<Versioned*>(PyCapsule_GetPointer(raw, Versioned::capsule));
  if (given->major != 1)
    throw TypeError("from_dlpack: DLPack " + std::to_string(given->major) + " is not supported");
  auto plain = std::make_unique<DLManagedTensor>(
      DLManagedTensor{given->dl_tensor, given, delete_both<Versioned>});
  Tensor x = from_dlpack(plain.get(), device_of(place));
  static_cast<void>(
      plain.release());  // NOLINT(bugprone-unused-return-value): The tensor has it now.
  PyCapsule_SetName(raw, "used_dltensor_versioned");
  return x;
}

std::pair<int, int> dlpack_device(In x) {
  const DeviceInfo& device = info(x.device());
  return device.host_memory
             ? std::pair<int, int>(kDLCPU, 0)
             : std::pair<int, int>(kDLCUDA, std::stoi(device.id.substr(device.id.find(':') + 1)));
}

Tensor on_host(In x) {
  return info(x.device()).host_memory ? x : x.to(open_device({.backend = "reference"}));
}

nb::object lend(In x, nb::handle /*stream*/, std::optional<std::pair<int, int>> version,
                std::optional<std::pair<int, int>> place, std::optional<bool> copy) {
  const bool moves = place && *place != dlpack_device(x);
  if (moves && (place->first != kDLCPU || copy == false))
    throw nb::buffer_error("the tensor can only be lent on its own device, or copied to the host");
  if (copy == false && std::ranges::any_of(x.strides(), [](int64_t stride) { return stride < 0; }))
    throw ValueError("a reversed view cannot be lent without a copy");
  const Tensor lent = moves ? on_host(x) : copy == true ? duplicate(x) : x;
  return export_capsule(lent, version && version->first >= 1, moves || copy == true);
}

}  // namespace

void bind_exchange(nb::module_& module, nb::class_<Tensor>& tensor) {
  tensor
      .def("__dlpack__", lend, nb::kw_only(), optional_argument("stream"),
           optional_argument("max_version"), optional_argument("dl_device"),
           optional_argument("copy"))
      .def("__dlpack_device__", dlpack_device)
      .def("__copy__", quick(duplicate))
      .def("__deepcopy__", [](In x, nb::handle /*memo*/) { return duplicate(x); })
      .def(
          "__array__",
          [](nb::handle_t<Tensor> self, nb::handle dtype, std::optional<bool> copy) {
            return nb::module_::import_("bktensor._exchange").attr("to_numpy")(self, dtype, copy);
          },
          optional_argument("dtype"), optional_argument("copy"))
      .def("__reduce__", [](nb::handle_t<Tensor> self) {
        return nb::module_::import_("bktensor._exchange").attr("for_pickle")(self);
      });
  module.def("_from_capsule", import_capsule, "capsule"_a, "device"_a.none());
  module.def("_duplicate", quick(duplicate));
  module.def("_tensor", [](const Operand& x) { return tensor_of(x.object); });
}

}  // namespace bk::python
