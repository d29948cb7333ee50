#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "bk/compile.hpp"
#include "src/transform/launch_plan.hpp"
#include "src/transform/prepared_kernels.hpp"

namespace bk::detail {

/// A traced function as a list of prepared launches. Several threads may run it at once.
class Program {
 public:
  Program(const Graph& graph, std::span<const Tensor> results);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  /// The hidden arguments are added to `arguments`.
  std::vector<Tensor> run(std::vector<Tensor>& arguments) const;
  /// `arguments` end with the hidden ones.
  std::vector<Tensor> replay(const std::vector<Tensor>& arguments) const;

  CompileReport report() const;

 private:
  /// Where a buffer's memory comes from.
  struct BufferLocation {
    enum class Kind : std::uint8_t { arena, argument, constant, result };

    Kind kind = Kind::arena;
    int number = 0;           ///< Among its kind.
    std::int64_t offset = 0;  ///< In bytes.
  };

  struct Launch : PlannedLaunch {
    std::vector<BufferLocation> locations;
  };

  struct Allocation {
    Shape shape;
    DType dtype;
  };

  /// A view of an argument, a constant or an allocation.
  struct Result {
    BufferLocation location;
    Shape shape;
    Layout layout;
    bool whole = false;  ///< Whether it is all of that tensor, and so needs no view.
    bool on_host = false;
    bool weak = false;
  };

  struct LaunchArguments {
    std::vector<void*> buffers;
    std::vector<Word> scalars;
  };

  /// The memory of one run, which the next run reuses.
  struct Workspace {
    Tensor arena;
    std::array<LaunchArguments, 2> arguments;  ///< Two launches may run side by side.
  };

  void add_result(const Graph& graph, const LaunchPlan& plan, const Tensor& result,
                  std::vector<BufferLocation>& locations);
  void assign_buffers(const Graph& graph, const LaunchPlan& plan,
                      std::vector<BufferLocation>& locations);
  void add_launch(PlannedLaunch planned, const std::vector<BufferLocation>& locations,
                  PreparedKernels& kernels);
  Tensor finish(const Result& result, const Tensor& base) const;
  std::string list_buffers(const Launch& launch) const;
  std::string list_memory_plan() const;

  Device& device_;
  const plugin::SideBySide* side_by_side_;  ///< The same device, if it is able.
  std::vector<Launch> launches_;
  std::vector<Tensor> constants_;
  std::vector<Allocation> allocations_;
  std::vector<Result> results_;
  std::vector<std::function<Tensor()>> hidden_arguments_;
  std::set<std::string> op_fallbacks_;
  std::int64_t arena_bytes_ = 0;
  mutable std::atomic<Workspace*> cached_workspace_ = nullptr;
};

}  // namespace bk::detail
