#pragma once

#include <pthread.h>

#include <mutex>

#include "bk/export.hpp"

namespace bk::plugin {

/// Whether this process was forked since the library was loaded, and so lacks its parent's threads.
BK_API bool is_forked_child();

/// The mutex that belongs to the type `Tag`. It is held across fork(), so that a child never
/// inherits it locked by a thread that the child lacks. Take no other such mutex while holding it.
template <class Tag>
std::mutex& fork_safe_mutex() {
  static std::mutex mutex;
  constexpr auto unlock = [] { mutex.unlock(); };
  [[maybe_unused]] static const int registered =
      pthread_atfork([] { mutex.lock(); }, unlock, unlock);
  return mutex;
}

}  // namespace bk::plugin
