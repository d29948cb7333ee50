#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "bk/compile.hpp"
#include "src/transform/emission.hpp"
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

  struct Launch {
    std::shared_ptr<const plugin::Work> work;
    FusedKernel fused;  ///< For a call it has only the slots: of the operands, then the results.
    std::string_view call;  ///< The op, if this is a call.
    std::vector<BufferLocation> locations;
    std::vector<int> written_slots;
    std::int64_t bytes = 0;  ///< Read and written.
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

  /// The memory of one run, which the next run reuses.
  struct Workspace {
    Tensor arena;
    std::vector<void*> buffers;
    std::vector<Word> scalars;
  };

  void add_kernel(const Graph& graph, FusedKernel fused, PreparedKernels& kernels);
  void add_call(const Graph& graph, const CallNode& node);
  void add_result(const Graph& graph, const Tensor& result, std::vector<BufferLocation>& locations);
  void postpone(const Graph& graph, const std::vector<BufferLocation>& locations);
  void assign_buffers(const Graph& graph, std::vector<BufferLocation>& locations);
  void specialize(Launch& launch) const;
  Tensor finish(const Result& result, const Tensor& base) const;
  std::string list_buffers(const Launch& launch) const;
  std::string list_memory_plan() const;

  Device& device_;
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
