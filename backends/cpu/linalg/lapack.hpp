#pragma once

#include <complex>
#include <cstddef>

#include "blas.hpp"

/// OpenBLAS's LAPACK, whose matrices are column-major. Debian's build has no C interface, so these
/// are the Fortran routines: each argument is an address, and the lengths of texts follow the last.
namespace bk::cpu::lapack {

using Length = std::size_t;

extern "C" {
using Potrf = void(const char*, int*, void*, int*, int*, Length);
using Getrf = void(int*, int*, void*, int*, int*, int*);
using Geqrf = void(int*, int*, void*, int*, void*, void*, int*, int*);
using Orgqr = void(int*, int*, int*, void*, int*, void*, void*, int*, int*);
using Syevd = void(const char*, const char*, int*, void*, int*, void*, void*, int*, int*, int*,
                   int*, Length, Length);
using Heevd = void(const char*, const char*, int*, void*, int*, void*, void*, int*, void*, int*,
                   int*, int*, int*, Length, Length);
using RealGesdd = void(const char*, int*, int*, void*, int*, void*, void*, int*, void*, int*, void*,
                       int*, int*, int*, Length);
using ComplexGesdd = void(const char*, int*, int*, void*, int*, void*, void*, int*, void*, int*,
                          void*, int*, void*, int*, int*, Length);
// NOLINTBEGIN(readability-identifier-naming)
Potrf cpotrf_, zpotrf_;
Getrf sgetrf_, dgetrf_, cgetrf_, zgetrf_;
Geqrf sgeqrf_, dgeqrf_, cgeqrf_, zgeqrf_;
Orgqr sorgqr_, dorgqr_, cungqr_, zungqr_;
Syevd ssyevd_, dsyevd_;
Heevd cheevd_, zheevd_;
RealGesdd sgesdd_, dgesdd_;
ComplexGesdd cgesdd_, zgesdd_;
// NOLINTEND(readability-identifier-naming)
}

}  // namespace bk::cpu::lapack
