// MPI's own errors end the job, which is its default.

#include "src/distributed/transport.hpp"

#include <mpi.h>

#include <chrono>
#include <numeric>
#include <thread>
#include <vector>

namespace bk::detail {
namespace {

std::vector<int> starts_of(Transport::Counts counts) {
  std::vector<int> starts(counts.size());
  std::exclusive_scan(counts.begin(), counts.end(), starts.begin(), 0);
  return starts;
}

class Mpi final : public Transport {
 public:
  Mpi() {
    int level = 0;
    MPI_Initialized(&started_by_program_);
    if (started_by_program_ == 0) MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level);
    MPI_Comm_dup(MPI_COMM_WORLD, &ranks_);
    MPI_Comm_rank(ranks_, &rank_);
    MPI_Comm_size(ranks_, &size_);
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  void meet(const void* own, int count, void* all) override {
    using namespace std::chrono_literals;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallgather(own, count, MPI_BYTE, all, count, MPI_BYTE, ranks_, &request);
    const auto patience = std::chrono::steady_clock::now() + 2ms;
    for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), done == 0;) {
      if (std::chrono::steady_clock::now() > patience) std::this_thread::sleep_for(200us);
    }
  }

  void all_gather(const void* own, void* all, Counts counts) override {
    MPI_Allgatherv(own, counts[rank_], MPI_BYTE, all, counts.data(), starts_of(counts).data(),
                   MPI_BYTE, ranks_);
  }

  void all_to_all(const void* pieces, Counts counts, void* received) override {
    std::vector<int> sent(counts.begin(), counts.end()), own(counts.size(), counts[rank_]);
    sent[rank_] = own[rank_] = 0;
    MPI_Alltoallv(pieces, sent.data(), starts_of(counts).data(), MPI_BYTE, received, own.data(),
                  starts_of(own).data(), MPI_BYTE, ranks_);
  }

  bool is_open() const override {
    int ended = 0;
    MPI_Finalized(&ended);
    return ended == 0;
  }

  void close() override {
    if (started_by_program_ == 0) MPI_Finalize();
  }

 private:
  int started_by_program_ = 0;
  MPI_Comm ranks_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace
}  // namespace bk::detail

bk::detail::Transport* bk_mpi_transport() { return new bk::detail::Mpi; }
