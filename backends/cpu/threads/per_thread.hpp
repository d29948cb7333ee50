#pragma once

namespace bk::cpu {

/// This thread's T. Null once the thread is ending and has destroyed it, when other destructors may
/// still run ops.
template <class T>
T* of_this_thread() {
  thread_local bool has_ended = false;
  struct Holder {
    ~Holder() { has_ended = true; }
    T value{};
  };
  if (has_ended) return nullptr;
  thread_local Holder holder;
  return &holder.value;
}

}  // namespace bk::cpu
