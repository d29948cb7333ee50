#include "native_kernel.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <bit>
#include <filesystem>

#include "bk/plugin/code_cache.hpp"
#include "bk/plugin/scalar.hpp"
#include "bk/plugin/storage.hpp"
#include "compensated.hpp"
#include "llvm/jit.hpp"
#include "source.hpp"
#include "streaming.hpp"

namespace bk::cpu {
namespace {

using namespace native;

constexpr int64_t most_blocks = 256;

// Found when the backend is loaded, since the program may change folder.
const std::filesystem::path module_file = [] {
  Dl_info backend{};
  dladdr(reinterpret_cast<void*>(&has_native_code), &backend);
  return std::filesystem::path(backend.dli_fname).replace_filename("libbk_llvm.so");
}();

const Jit& jit() {
  void* module = dlopen(module_file.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = module != nullptr ? dlsym(module, "bk_llvm_jit") : nullptr;
  if (entry == nullptr)
    throw BackendError(std::string("native code cannot be made: ") + dlerror() +
                       ". BK_NATIVE_CODE=false does without it");
  return *reinterpret_cast<decltype(&bk_llvm_jit)>(entry)();
}

void run_loop(Loop loop, void* out, void* a, void* b, int64_t lanes) {
  Frame frame(plugin::Geometry(0, {}), nullptr);
  std::array slots{out, a, b};
  frame.slots = slots.data();
  frame.length[scalar_axis] = lanes;
  loop({.out = 0, .in = {1, 2, -1}}, frame);
}

class NativeKernel final : public plugin::Work {
 public:
  NativeKernel(const Plan& plan, Context& context)
      : context_(context), trips_(plan.shared < 0 ? 1 : plan.trips(plan.shared)), work_(plan.work) {
    Source source = write_source(plan);
    const Jit& llvm = jit();
    code_ = llvm.load(plugin::CodeCache().get(llvm.target + "\n" + source.text,
                                              [&] { return llvm.compile(source.text); }));
    loops_ = std::move(source.loops);

    for (const plugin::Sink& sink : plan.kernel.sinks) {
      if (sink.kind == plugin::SinkKind::store) continue;
      tables_.push_back({plan.kernel.access(sink.access).buffer, plan.kernel.dtype(sink.access),
                         sink.part, plan.geometry.count(sink.access), block_size_});
      // Whole cache lines, so that threads share none.
      block_size_ += (tables_.back().count + 7) / 8 * 8;
    }
    // A block must have enough work to be worth a thread, and to dwarf the merging of its tables.
    const double affordable =
        std::clamp<double>(work_ / std::max(parallel_work / 2, 32.0 * block_size_), 1, most_blocks);
    blocks_ = std::min(
        trips_, static_cast<int64_t>(std::bit_floor(static_cast<std::uint64_t>(affordable))));
  }

  void launch(const plugin::Arguments& arguments) const override {
    if (!tables_.empty()) return run_with_tables(arguments);
    if (work_ < parallel_work) return run(arguments, nullptr, 0, trips_);
    context_.parallel_for(trips_, work_,
                          [&](int64_t begin, int64_t end) { run(arguments, nullptr, begin, end); });
  }

 private:
  /// A sink that reduces or scatters. Each block of trips adds into a table of its own, and the
  /// tables are merged in order.
  struct Table {
    int buffer;
    DType dtype;
    int part;
    int64_t count;
    int64_t start;  ///< Within a block's memory.
  };

  void run(const plugin::Arguments& arguments, double* const* tables, int64_t begin,
           int64_t end) const {
    Host host{run_loop, loops_.data()};
    if (reinterpret_cast<Entry>(code_.get())(arguments.buffers.data(), arguments.scalars.data(),
                                             tables, &host, begin, end) != 0)
      plugin::throw_index_error(host.bad_index, host.bad_size);
    if (work_ >= parallel_work) finish_streaming();
  }

  void run_with_tables(const plugin::Arguments& arguments) const {
    // One block of float64 needs no memory but its results.
    const auto is_direct = [&](const Table& table) {
      return blocks_ == 1 && table.dtype == float64;
    };
    std::optional<Scratch> scratch;
    if (!std::ranges::all_of(tables_, is_direct))
      scratch.emplace(context_.allocator(), blocks_ * block_size_ * sizeof(double));
    const auto memory_of = [&](const Table& table, int64_t block) {
      return is_direct(table)
                 ? static_cast<double*>(arguments.buffers[table.buffer])
                 : reinterpret_cast<double*>(scratch->data()) + block * block_size_ + table.start;
    };
    const auto run_blocks = [&](int64_t begin, int64_t end) {
      std::array<double*, most_tables> starts;
      for (int64_t block = begin; block < end; ++block) {
        for (std::size_t i = 0; i < tables_.size(); ++i)
          std::fill_n(starts[i] = memory_of(tables_[i], block), tables_[i].count, 0.0);
        run(arguments, starts.data(), trips_ * block / blocks_, trips_ * (block + 1) / blocks_);
      }
    };
    blocks_ == 1 ? run_blocks(0, 1) : context_.parallel_for(blocks_, work_, std::cref(run_blocks));
    for (const Table& table : tables_) {
      if (is_direct(table)) continue;
      void* buffer = arguments.buffers[table.buffer];
      real_dtype(table.dtype) == float32
          ? merge(table, memory_of(table, 0), static_cast<float*>(buffer))
          : merge(table, memory_of(table, 0), static_cast<double*>(buffer));
    }
  }

  template <class T>
  void merge(const Table& table, const double* first, T* results) const {
    constexpr int64_t run = 64;
    const int64_t parts = is_complex(table.dtype) ? 2 : 1;
    const auto merge_runs = [&](int64_t begin, int64_t end) {
      for (int64_t start = begin * run; start < end * run; start += run) {
        const int64_t count = std::min(run, table.count - start);
        std::array<double, run> sums{}, lost{};
        for (int64_t block = 0; block < blocks_; ++block) {
          for (int64_t i = 0; i < count; ++i)
            add_compensated(sums[i], lost[i], first[block * block_size_ + start + i]);
        }
        for (int64_t i = 0; i < count; ++i)
          results[(start + i) * parts + table.part] =
              static_cast<T>(compensated_total(sums[i], lost[i]));
      }
    };
    context_.parallel_for((table.count - 1) / run + 1, 4.0 * blocks_ * table.count,
                          std::cref(merge_runs));
  }

  Context& context_;
  int64_t trips_;
  double work_;
  std::shared_ptr<void> code_;
  std::vector<Loop> loops_;
  std::vector<Table> tables_;
  int64_t block_size_ = 0;
  int64_t blocks_ = 1;
};

}  // namespace

bool has_native_code() { return std::filesystem::exists(module_file); }

std::unique_ptr<plugin::Work> prepare_native(const plugin::Kernel& kernel, Context& context) {
  const std::optional<Plan> plan = make_plan(kernel);
  return plan ? std::make_unique<NativeKernel>(*plan, context) : nullptr;
}

}  // namespace bk::cpu
