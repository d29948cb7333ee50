#include "backends/cpu/allocator.hpp"

#include <gtest/gtest.h>

#include <thread>

namespace bk::cpu {
namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20;

TEST(CachingAllocator, ReusesAFreedBlockOfSimilarSize) {
  CachingAllocator allocator(8 * mebibyte, 64 * mebibyte);
  void* first = allocator.allocate(mebibyte);
  allocator.deallocate(first, mebibyte);
  EXPECT_EQ(allocator.cached_bytes(), mebibyte);
  EXPECT_EQ(allocator.allocate(mebibyte - 100), first);
  EXPECT_EQ(allocator.cached_bytes(), 0);
  allocator.deallocate(first, mebibyte - 100);
}

TEST(CachingAllocator, KeepsASmallBlockForItsThreadAlone) {
  CachingAllocator allocator(8 * mebibyte, 64 * mebibyte);
  void* first = allocator.allocate(4000);
  allocator.deallocate(first, 4000);
  std::thread([&] {
    void* other = allocator.allocate(4000);
    EXPECT_NE(other, first);
    allocator.deallocate(other, 4000);
  }).join();
  EXPECT_EQ(allocator.cached_bytes(), 0);
  EXPECT_EQ(allocator.allocate(3900), first);
  allocator.deallocate(first, 3900);
}

TEST(CachingAllocator, KeepsNoMoreThanItsCap) {
  CachingAllocator allocator(8 * mebibyte, 64 * mebibyte);
  for (std::size_t bytes = 2000; bytes < 20 * mebibyte; bytes += bytes / 7) {
    allocator.deallocate(allocator.allocate(bytes), bytes);
    EXPECT_LE(allocator.cached_bytes(), 8 * mebibyte);
  }
  EXPECT_GT(allocator.cached_bytes(), 0);
  EXPECT_EQ(allocator.allocate(65 * mebibyte), nullptr);
}

}  // namespace
}  // namespace bk::cpu
