#pragma once

#include <stdexcept>

#include "bk/export.hpp"

namespace bk {

/// The base of all that the library throws. The library stays usable after any of these.
struct BK_API Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A shape, axis, size or option that the call cannot accept.
struct BK_API ValueError : Error {
  using Error::Error;
};

/// A matrix that the call cannot use, as it is singular or not positive definite.
struct BK_API LinAlgError : ValueError {
  using ValueError::ValueError;
};

/// A dtype for which the call has no meaning.
struct BK_API TypeError : Error {
  using Error::Error;
};

/// An index outside its axis.
struct BK_API IndexError : Error {
  using Error::Error;
};

/// An allocation that the device could not serve.
struct BK_API MemoryError : Error {
  using Error::Error;
};

/// A backend that is unknown, cannot start or has failed.
struct BK_API BackendError : Error {
  using Error::Error;
};

/// A malformed setting, in the environment or the configuration file.
struct BK_API ConfigError : Error {
  using Error::Error;
};

/// A file that cannot be read, understood or written.
struct BK_API FileError : Error {
  using Error::Error;
};

/// A model or tensor file that is well formed, but needs an op, option or type that the library
/// lacks.
struct BK_API UnsupportedError : Error {
  using Error::Error;
};

/// A traced value used where its contents are needed, or outside its trace.
struct BK_API TraceError : Error {
  using Error::Error;
};

}  // namespace bk
