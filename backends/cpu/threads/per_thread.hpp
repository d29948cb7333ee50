#pragma once

namespace bk::cpu {

/// This thread's T. Null once the thread is ending and has destroyed it, when other destructors may
/// still run ops.
template <class T>
T* of_this_thread() {
  // In a module each thread_local costs a call, so the usual path reads only this one.
  thread_local T* made = nullptr;
  if (made != nullptr) return made;
  thread_local bool has_ended = false;
  struct Holder {
    ~Holder() {
      made = nullptr;
      has_ended = true;
    }
    T value{};
  };
  if (has_ended) return nullptr;
  thread_local Holder holder;
  return made = &holder.value;
}

}  // namespace bk::cpu
