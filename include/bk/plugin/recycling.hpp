#pragma once

#include <cstddef>
#include <new>

namespace bk::plugin {

/// An allocator of single objects that a small eager op makes and drops. Each thread keeps a few
/// freed ones, which it takes again in a fifth of malloc's instructions.
template <class T>
struct RecyclingAllocator {
  /// As the standard asks of an allocator.
  using value_type = T;

  RecyclingAllocator() = default;
  /// All are alike, so a container may rebind one.
  template <class Other>
  RecyclingAllocator(const RecyclingAllocator<Other>& /*other*/) {}
  bool operator==(const RecyclingAllocator&) const = default;

  /// The count is 1.
  static T* allocate(std::size_t /*count*/) {
    Spares& own = spares;
    if (own.first == nullptr) return static_cast<T*>(allocate_fresh());
    Spare* const taken = own.first;
    own = {taken->next, own.room + 1, own.is_open};
    return reinterpret_cast<T*>(taken);
  }

  /// Keeps the memory for this thread if there is room, and otherwise frees it.
  static void deallocate(T* memory, std::size_t /*count*/) noexcept {
    Spares& own = spares;
    if (own.room == 0) return ::operator delete(memory);
    own = {new (static_cast<void*>(memory)) Spare{own.first}, own.room - 1, own.is_open};
  }

 private:
#ifdef __SANITIZE_ADDRESS__
  static constexpr int max_spares = 0;  // So that ASan sees a use after free.
#else
  static constexpr int max_spares = 8;
#endif

  struct Spare {
    Spare* next;
  };
  /// There is no room until the thread first allocates, nor once it is ending.
  struct Spares {
    Spare* first;
    int room;
    bool is_open;
  };
  static inline thread_local Spares spares{};

  [[gnu::noinline]] static void* allocate_fresh() {
    struct Closer {
      ~Closer() {
        while (spares.first != nullptr) ::operator delete(allocate(1));
        spares.room = 0;
      }
    };
    if (!spares.is_open) {
      thread_local const Closer closer;
      spares = {nullptr, max_spares, true};
    }
    return ::operator new(sizeof(T));
  }
};

}  // namespace bk::plugin
