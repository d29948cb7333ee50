// OpenBLAS picks its kernels by the processor's model, as it loads. Debian 12's gives a model that
// it does not know those for SSE3 or AVX2, which are several times slower than AVX-512's.

#include <cblas.h>

// The wheel's own copy, whose header says that it is one, is new enough.
#if defined(__AVX2__) && defined(__FMA__) && !defined(BK_PRIVATE_OPENBLAS)

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <string_view>

#include "bk/export.hpp"

// These forget the choice, and make it again. An OpenBLAS built for one processor has neither.
extern "C" [[gnu::weak]] BK_API void gotoblas_dynamic_quit();
extern "C" [[gnu::weak]] BK_API void gotoblas_dynamic_init();

namespace bk::cpu::blas {
namespace {

constexpr const char* setting = "OPENBLAS_CORETYPE";

/// OpenBLAS's name for kernels as wide as this backend's, or null if `chosen` are no narrower.
const char* wider_kernels(std::string_view chosen) {
#ifdef __AVX512VL__
  return chosen == "Prescott" || chosen == "Haswell" || chosen == "Zen" ? "SkylakeX" : nullptr;
#else
  return chosen == "Prescott" ? "Haswell" : nullptr;
#endif
}

const link_map* library_of(void* function) {
  Dl_info unused;
  void* library = nullptr;
  dladdr1(function, &unused, &library, RTLD_DL_LINKMAP);
  return static_cast<const link_map*>(library);
}

/// Whether OpenBLAS came after this module in the loader's list. If not, another thread may be in
/// the middle of a product.
bool is_loaded_for_us() {
  const link_map* openblas = library_of(reinterpret_cast<void*>(&gotoblas_dynamic_init));
  const link_map* library = library_of(reinterpret_cast<void*>(&wider_kernels));
  while (library != nullptr && library != openblas) library = library->l_next;
  return library != nullptr;
}

[[gnu::constructor]] void widen_kernels() {
  if (&gotoblas_dynamic_init == nullptr || &gotoblas_dynamic_quit == nullptr) return;
  const char* wider = wider_kernels(openblas_get_corename());
  if (wider == nullptr || std::getenv(setting) != nullptr || !is_loaded_for_us()) return;
  // The environment is its only way to be told.
  setenv(setting, wider, 1);
  gotoblas_dynamic_quit();
  gotoblas_dynamic_init();
  unsetenv(setting);
}

}  // namespace
}  // namespace bk::cpu::blas

#endif
