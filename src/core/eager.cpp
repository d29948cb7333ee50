// Runs one step at once. Sizes and scalars are arguments of its kernel, so few kernels serve all
// calls.

#include <map>

#include "bk/plugin/analysis.hpp"
#include "bk/plugin/fork.hpp"
#include "src/core/lowering.hpp"

namespace bk::detail {
namespace {

constexpr int max_accesses = Step::max_operands + 1;

/// The key of the kernel cache: all that a step's kernel depends on. `form` packs the result's
/// dtype, the sink, the rank and the axes that the result varies along.
struct Signature {
  const Formula* formula;
  const Device* device;
  std::uint64_t form;
  /// For each operand, its dtypes, its kind and the axes that it varies along.
  std::array<std::uint32_t, Step::max_operands> operands;

  friend auto operator<=>(const Signature&, const Signature&) = default;
};

bool is_host_scalar(const Operand& operand) {
  return !operand.is_position() && data_of(operand.tensor).device == nullptr;
}

/// A step's launch arguments, with its axes coalesced as far as its layouts allow.
class Binding {
 public:
  Binding(const Step& step, void* result) {
    for (const Operand& operand : step.operands()) {
      if (is_host_scalar(operand)) {
        const TensorData& data = data_of(operand.tensor);
        scalars_[scalar_count_++] = data.scalar[0];
        if (is_complex(data.dtype)) scalars_[scalar_count_++] = data.scalar[1];
        continue;
      }
      if (!operand.is_position()) buffers_[buffer_count_++] = data_of(operand.tensor).memory;
      steps_[access_count_] = operand.step;
      layouts_[access_count_++] = &operand.layout;
    }
    buffers_[buffer_count_++] = result;
    steps_[access_count_] = step.target_step;
    layouts_[access_count_++] = &step.target;
    write_sizes(step);
  }

  int rank() const { return rank_; }
  AxisMask outer() const { return outer_; }
  AxisMask axes(int access) const { return axes_[access]; }
  AxisMask target_axes() const { return axes_[access_count_ - 1]; }

  plugin::Arguments arguments() const {
    return {{buffers_.data(), buffer_count_},
            {scalars_.data(), scalar_count_},
            {sizes_.data(), size_count_}};
  }

 private:
  void write_sizes(const Step& step) {
    const plugin::CoalescedAxes loops(
        step.domain.size(), [&](int axis) { return step.domain[axis]; },
        std::span(layouts_.data(), access_count_),
        [](const Layout* layout, int axis) { return layout->strides[axis]; });
    for (const plugin::CoalescedAxis& loop : loops) sizes_[rank_++] = loop.extent;
    const std::int64_t results = step.sink == SinkKind::store ? 0 : element_count(step.shape);
    size_count_ = static_cast<std::size_t>(rank_);
    for (std::size_t access = 0; access < access_count_; ++access) {
      sizes_[size_count_++] = layouts_[access]->offset;
      sizes_[size_count_++] = steps_[access];
      sizes_[size_count_++] = results;
      axes_[access] = 0;
      for (int axis = 0; axis < rank_; ++axis) {
        const std::int64_t stride = layouts_[access]->strides[loops.begin()[axis].axis];
        sizes_[size_count_++] = stride;
        if (stride != 0) axes_[access] |= axis_bit(axis);
      }
    }
    const bool inner = step.sink == SinkKind::reduce &&
                       prefers_inner_reduction(results, element_count(step.domain) / results);
    outer_ = inner ? target_axes() : first_axes(rank_);
  }

  int rank_ = 0;
  AxisMask outer_ = 0;
  std::size_t access_count_ = 0;
  std::size_t buffer_count_ = 0;
  std::size_t scalar_count_ = 0;
  std::size_t size_count_ = 0;
  std::array<const Layout*, max_accesses> layouts_;
  std::array<std::int64_t, max_accesses> steps_;
  std::array<AxisMask, max_accesses> axes_;
  std::array<void*, max_accesses> buffers_;
  std::array<Word, std::size_t{2} * Step::max_operands> scalars_;
  std::array<std::int64_t, max_rank + max_accesses*(plugin::Geometry::record_header + max_rank)>
      sizes_;
};

template <class... Nibbles>
std::uint32_t pack(Nibbles... nibbles) {
  std::uint32_t packed = 0;
  ((packed = packed << 4 | static_cast<std::uint32_t>(nibbles)), ...);
  return packed;
}

Signature signature_of(const Step& step, const Device& device, const Binding& binding) {
  const std::uint64_t sink = pack(step.dtype, step.sink, step.reducer, step.index + 1,
                                  step.target_indexed, binding.outer() == binding.target_axes());
  Signature signature{
      step.formula,
      &device,
      sink << 32 | static_cast<unsigned>(binding.rank()) << 16 | binding.target_axes(),
      {}};
  int access = 0;
  std::uint32_t* entry = signature.operands.data();
  for (const Operand& operand : step.operands()) {
    const bool scalar = is_host_scalar(operand);
    const int kind = scalar ? 1 : operand.is_position() ? 2 : 3;
    const DType stored = operand.is_position() ? int64 : data_of(operand.tensor).dtype;
    *entry++ = pack(kind, stored, operand.dtype, operand.indexed) << 16 |
               (scalar ? 0 : binding.axes(access++));
  }
  return signature;
}

Kernel build_kernel(const Step& step, const Binding& binding) {
  KernelBuilder builder(binding.rank(), binding.outer());
  std::vector<Number> values;
  const auto index = [&] { return step.index < 0 ? Expr() : values[step.index].re; };
  const auto next_access = [&](int buffer) {
    return builder.add_access(buffer,
                              binding.axes(static_cast<int>(builder.kernel().accesses.size())));
  };
  for (const Operand& operand : step.operands()) {
    if (operand.is_position()) {
      values.push_back(emit_position(builder, next_access(-1)));
    } else if (is_host_scalar(operand)) {
      const int first = builder.add_scalar();
      if (is_complex(operand.tensor.dtype())) builder.add_scalar();
      values.push_back(emit_argument(builder, operand.tensor.dtype(), first));
    } else {
      const int access = next_access(builder.add_buffer(operand.tensor.dtype()));
      values.push_back(emit_load(builder, access, operand.indexed ? index() : Expr()));
    }
  }
  const int target = next_access(builder.add_buffer(step.dtype));
  emit_sink(step, emit_formula(step, values), index(), target, first_axes(binding.rank()));
  return std::move(builder).finish();
}

/// Entries are never removed, so threads keep plain pointers to them and look there first, with no
/// lock.
using KernelCache = std::map<Signature, std::unique_ptr<plugin::Work>>;

[[gnu::noinline]] const KernelCache::value_type& find_or_prepare(const Signature& signature,
                                                                 const Step& step, Device& device,
                                                                 const Binding& binding) {
  static auto& cache = *new KernelCache;
  std::unique_lock lock(plugin::fork_safe_mutex<KernelCache>());
  if (const auto found = cache.find(signature); found != cache.end()) return *found;
  lock.unlock();
  auto work = prepare_kernel(device, build_kernel(step, binding));
  lock.lock();
  return *cache.try_emplace(signature, std::move(work)).first;
}

}  // namespace

void execute(const Step& step, Device& device, void* result) {
  const Binding binding(step, result);
  const Signature signature = signature_of(step, device, binding);

  thread_local std::array<const KernelCache::value_type*, 256> recent{};
  std::uint64_t hash = reinterpret_cast<std::uintptr_t>(step.formula) + signature.form;
  for (const std::uint32_t operand : signature.operands) hash = hash * 31 + operand;
  const KernelCache::value_type*& entry = recent[hash * 0x9e3779b97f4a7c15U >> 56];
  if (entry == nullptr || entry->first != signature)
    entry = &find_or_prepare(signature, step, device, binding);
  entry->second->launch(binding.arguments());
}

}  // namespace bk::detail
