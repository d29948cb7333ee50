#include "src/transform/prepared_kernels.hpp"

#include <array>

#include "bk/plugin/extensions.hpp"
#include "src/core/lowering.hpp"

namespace bk::detail {
namespace {

/// Serialises a Kernel as a cache key. The structured bindings name every member, so that adding
/// one fails to compile until it is added here.
std::string key_of(const plugin::Kernel& kernel) {
  std::string key;
  const auto add = [&](auto... fields) {
    const std::array words{static_cast<std::uint64_t>(fields)...};
    key.append(reinterpret_cast<const char*>(words.data()), sizeof words);
  };
  const auto& [rank, outer, buffers, scalars, accesses, values, sinks, sizes] = kernel;
  add(rank, outer, scalars, buffers.size(), accesses.size(), values.size(), sinks.size());
  for (const DType dtype : buffers) add(dtype);
  for (const auto& [buffer, axes] : accesses) add(buffer, axes);
  for (const auto& [op, type, operands, axes, bits, argument, access, part, storage, reducer,
                    reduced] : values)
    add(op, type, operands[0], operands[1], operands[2], axes, bits, argument, access, part,
        storage, reducer, reduced);
  for (const auto& [kind, reducer, access, part, domain, value, index, position] : sinks)
    add(kind, reducer, access, part, domain, value, index, position);
  for (const std::int64_t size : sizes) add(size);
  return key;
}

}  // namespace

std::shared_ptr<const plugin::Work> PreparedKernels::work_for(const plugin::Kernel& kernel) {
  std::shared_ptr<const plugin::Work>& work = known_[key_of(kernel)];
  if (!work) work = prepare_kernel(device_, kernel);
  return work;
}

std::shared_ptr<const plugin::Work> specialized(std::shared_ptr<const plugin::Work> work,
                                                std::span<void* const> constants,
                                                std::span<const std::int64_t> sizes) {
  const auto* general = dynamic_cast<const plugin::Specializable*>(work.get());
  std::shared_ptr<const plugin::Work> special =
      general != nullptr ? general->specialize({constants, {}, sizes}) : nullptr;
  return special ? std::move(special) : std::move(work);
}

}  // namespace bk::detail
