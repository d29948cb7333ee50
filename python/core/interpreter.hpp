#pragma once

#include <Python.h>
#include <cxxabi.h>
#include <unistd.h>

/// Letting go of the interpreter's lock, and taking it. Once Python is ending, it ends any daemon
/// thread that asks for the lock by unwinding its stack, which C++ cannot survive. So such a thread
/// sleeps until the process ends.
namespace bk::python {

[[noreturn]] inline void sleep_for_good() {
  for (;;) pause();
}

/// Lets other threads run Python for its lifetime, if `worthwhile`.
class Unlocked {
 public:
  explicit Unlocked(bool worthwhile = true) : state_(worthwhile ? PyEval_SaveThread() : nullptr) {}
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() {
    try {
      if (state_ != nullptr) PyEval_RestoreThread(state_);
    } catch (const abi::__forced_unwind&) {
      sleep_for_good();
    }
  }

 private:
  PyThreadState* state_;
};

/// Calls `function` with the lock held, from any thread.
template <class Function>
auto with_interpreter(const Function& function) {
  struct Lock {
    ~Lock() {
      if (held) PyGILState_Release(state);
    }
    bool held = false;
    PyGILState_STATE state = PyGILState_UNLOCKED;
  } lock;
  try {
    lock.state = PyGILState_Ensure();
    lock.held = true;
    return function();
  } catch (const abi::__forced_unwind&) {
    sleep_for_good();
  }
}

}  // namespace bk::python
