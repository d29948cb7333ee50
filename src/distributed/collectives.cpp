// The collective ops on tensors, such as all_reduce.

#include "bk/ops/elementwise.hpp"
#include "bk/ops/shape.hpp"
#include "src/core/fail.hpp"
#include "src/core/registry.hpp"
#include "src/core/stager.hpp"
#include "src/distributed/world.hpp"

namespace bk::distributed {
namespace {

using namespace detail;
using std::int64_t;

Slice share_of(int64_t length, int64_t member, int64_t members) {
  const auto start = [&](int64_t at) {
    return at * (length / members) + std::min(at, length % members);
  };
  return {start(member), start(member + 1)};
}

/// Where the bytes of a tensor on `device` are sent from and received.
Device& staging_for(Device& device) { return device.info().host_memory ? device : host_device(); }

Tensor staged(const Tensor& x) {
  Tensor dense = contiguous(x.to(staging_for(x.device())));
  synchronize(dense.device());
  return dense;
}

int bytes_to_send(int64_t elements, DType dtype) {
  const int64_t bytes = elements * static_cast<int64_t>(itemsize(dtype));
  if (bytes > INT32_MAX)
    fail<ValueError>("ranks exchange less than 2 GiB in one call, and this is {} bytes", bytes);
  return static_cast<int>(bytes);
}

/// The elements of all ranks in order, with the given `shape`.
Tensor joined(const Tensor& own, const std::vector<int>& counts, const Shape& shape, DType dtype,
              Device& device) {
  const Tensor all = allocate_tensor(shape, dtype, staging_for(device));
  synchronize(all.device());
  World::get().transport->all_gather(own.has_value() ? data_of(own).first() : nullptr,
                                     data_of(all).memory, counts);
  return all.to(device);
}

void require_alike(const char* call, const std::vector<Announcement>& all, int free_axis = -1) {
  for (std::size_t other = 1; other < all.size(); ++other) {
    Shape shape = all[other].shape;
    if (free_axis >= 0 && shape.size() == all[0].shape.size())
      shape[free_axis] = all[0].shape[free_axis];
    if (shape != all[0].shape || all[other].dtype != all[0].dtype)
      fail<ValueError>("{}: rank 0 has {}{}, and rank {} has {}{}", call, name(all[0].dtype),
                       to_string(all[0].shape), other, name(all[other].dtype),
                       to_string(all[other].shape));
  }
}

/// A compiled function would make the call only while it is traced.
void require_untraced(const char* call, const Tensor& x) {
  if (x.has_value()) require_concrete(call, x);
  if (active_graph() != nullptr || Stager::active() != nullptr)
    fail<TraceError>("{}: it cannot be compiled. Call it between compiled calls", call);
}

/// What `check` gives, if it accepts this rank's operands. If it throws, the other ranks are told.
template <class Check>
Announcement accepted(const char* call, const Tensor& x, Check check) {
  try {
    require_untraced(call, x);
    return check();
  } catch (const Error&) {
    const std::lock_guard lock(World::get().mutex);
    World::get().refuse();
    throw;
  }
}

}  // namespace

int rank() { return World::get().transport != nullptr ? World::get().transport->rank() : 0; }
int size() { return World::get().transport != nullptr ? World::get().transport->size() : 1; }

Slice share(int64_t length) {
  if (length < 0) fail<ValueError>("share: the length {} is negative", length);
  return share_of(length, rank(), size());
}

Tensor shard(const Tensor& x, int axis) { return slice_axis(x, axis, share(x.shape(axis))); }

Tensor all_reduce(const Tensor& x, Reduction reduction) {
  const Announcement call = accepted("all_reduce", x, [&] {
    if (is_complex(x.dtype()) && reduction != Reduction::sum)
      fail<TypeError>("all_reduce: {} has no order", describe(x));
    return Announcement{Announcement::Kind::all_reduce, x.dtype(), static_cast<int>(reduction),
                        x.shape()};
  });
  if (size() == 1) return x;
  World& world = World::get();
  const std::lock_guard lock(world.mutex);
  require_alike("all_reduce", world.announce(call));
  // Each rank reduces its share of the elements, in the order of the ranks, and hands that round.
  bytes_to_send(x.size() + size(), x.dtype());
  std::vector<int> counts;
  for (int member = 0; member < size(); ++member) {
    const Slice part = share_of(x.size(), member, size());
    counts.push_back(bytes_to_send(*part.stop - *part.start, x.dtype()));
  }
  const Tensor own = staged(x), own_part = shard(flatten(own));
  const Tensor others = allocate_tensor({size() - 1, own_part.size()}, x.dtype(), own.device());
  synchronize(others.device());
  world.transport->all_to_all(data_of(own).first(), counts, data_of(others).memory);
  const auto part = [&](int member) {
    return member == rank() ? own_part : others[member < rank() ? member : member - 1];
  };
  Tensor total = part(0);
  for (int member = 1; member < size(); ++member) {
    total = reduction == Reduction::sum   ? total + part(member)
            : reduction == Reduction::min ? minimum(total, part(member))
                                          : maximum(total, part(member));
  }
  return joined(staged(total), counts, x.shape(), x.dtype(), x.device());
}

Tensor broadcast(const Tensor& x, int root) {
  const bool sends = rank() == root;
  const Announcement own = accepted("broadcast", x, [&] {
    if (root < 0 || root >= size())
      fail<ValueError>("broadcast: there is no rank {} among {}", root, size());
    return Announcement{Announcement::Kind::broadcast, sends ? x.dtype() : uint8, root,
                        sends ? x.shape() : Shape()};
  });
  if (size() == 1) return x;
  const std::lock_guard lock(World::get().mutex);
  const Announcement sent = World::get().announce(own)[root];
  std::vector<int> counts(size());
  counts[root] = bytes_to_send(element_count(sent.shape), sent.dtype);
  return joined(sends ? staged(x) : Tensor(), counts, sent.shape, sent.dtype,
                x.has_value() ? x.device() : default_device());
}

Tensor all_gather(const Tensor& x, int axis) {
  const Announcement call = accepted("all_gather", x, [&] {
    return Announcement{Announcement::Kind::all_gather, x.dtype(),
                        normalize_axis("all_gather", axis, x.ndim()), x.shape()};
  });
  const int along = call.option;
  if (size() == 1) return x;
  const std::lock_guard lock(World::get().mutex);
  const std::vector<Announcement> all = World::get().announce(call);
  require_alike("all_gather", all, along);
  const Tensor own = staged(moveaxis(x, along, 0));
  Shape shape = own.shape();
  shape[0] = 0;
  std::vector<int> counts;
  for (const Announcement& member : all) {
    shape[0] += member.shape[along];
    counts.push_back(bytes_to_send(element_count(member.shape), x.dtype()));
  }
  bytes_to_send(element_count(shape), x.dtype());
  return moveaxis(joined(own, counts, shape, x.dtype(), x.device()), 0, along);
}

void barrier() {
  const Announcement call = accepted("barrier", {}, [] { return Announcement{}; });
  const std::lock_guard lock(World::get().mutex);
  if (size() > 1) World::get().announce(call);
}

std::string abandon(std::string_view reason) {
  const std::lock_guard lock(World::get().mutex);
  return World::get().abandon(reason);
}

}  // namespace bk::distributed
