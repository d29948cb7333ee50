find_package(OpenMP REQUIRED)

# The OpenMP build of OpenBLAS starts no threads of its own. Debian keeps it in a separate folder.
find_library(BK_OPENBLAS_LIBRARY NAMES openblaso openblas PATH_SUFFIXES openblas-openmp REQUIRED)
find_path(BK_OPENBLAS_INCLUDE openblas_config.h PATH_SUFFIXES openblas-openmp openblas REQUIRED)

find_path(BK_FFTW_INCLUDE fftw3.h REQUIRED)
foreach(name fftw3_omp fftw3f_omp fftw3 fftw3f)
  find_library(BK_LIBRARY_${name} ${name} REQUIRED)
  list(APPEND fftw_libraries "${BK_LIBRARY_${name}}")
endforeach()

add_library(bk_cpu_libraries INTERFACE)
target_include_directories(bk_cpu_libraries SYSTEM INTERFACE
  "${BK_OPENBLAS_INCLUDE}" "${BK_FFTW_INCLUDE}")
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  # OpenBLAS and FFTW use GCC's OpenMP. They would not see a number of threads set in Clang's.
  target_compile_options(bk_cpu_libraries INTERFACE -fopenmp-simd)
  target_link_libraries(bk_cpu_libraries INTERFACE gomp)
else()
  target_link_libraries(bk_cpu_libraries INTERFACE OpenMP::OpenMP_CXX)
endif()
target_link_libraries(bk_cpu_libraries INTERFACE "${BK_OPENBLAS_LIBRARY}" ${fftw_libraries})

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(x86 ON)
  # glibc 2.35 completed libmvec's set of functions.
  include(CheckCXXSourceCompiles)
  set(CMAKE_REQUIRED_LIBRARIES mvec)
  check_cxx_source_compiles([[extern "C" void _ZGVbN2v_erfc(); int main() { _ZGVbN2v_erfc(); }]]
                            BK_HAVE_LIBMVEC)
endif()

# The module's code is the object library TARGET_objects, which the tests of its parts link too.
function(bk_add_cpu_module target architecture)
  set(objects ${target}_objects)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp fft/*.cpp threads/*.cpp tiles/*.cpp)
  add_library(${objects} OBJECT ${sources})
  bk_configure_target(${objects})
  set_target_properties(${objects} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  bk_add_folder(${objects} linalg)
  bk_add_folder(${objects} native)
  target_include_directories(${objects} PUBLIC .)
  target_link_libraries(${objects}
    PUBLIC bk::runtime bk_cpu_libraries fmt::fmt ${CMAKE_DL_LIBS})
  target_compile_options(${objects} PUBLIC -march=${architecture}
    PRIVATE -fno-math-errno -fno-trapping-math -fno-plt
            $<$<BOOL:${x86}>:-mprefer-vector-width=512>)
  if(BK_HAVE_LIBMVEC)
    target_compile_definitions(${objects} PRIVATE BK_HAVE_LIBMVEC)
    target_link_libraries(${objects} PUBLIC mvec)
  endif()
  bk_add_module(${target})
  target_link_libraries(${target} PRIVATE ${objects})
endfunction()

# Contraction is on only for products, where the shape alone decides which code computes an element.
set_source_files_properties(sparse_product.cpp correlation_direct.cpp correlation_by_filters.cpp
  correlation_by_channels.cpp matrix_product_narrow.cpp packed_cholesky.cpp substitution.cpp
  fft/strip_fft.cpp
  PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)
# Its loops are too short for vectors to repay their set-up.
set_source_files_properties(matrix_product_small.cpp PROPERTIES COMPILE_OPTIONS -fno-tree-vectorize)
# These ask for vectors in every dtype. Clang warns where there are none, as for an integer power.
set_source_files_properties(tiles/loops_arithmetic.cpp tiles/loops_memory.cpp tiles/loops_reduce.cpp
  PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)

if(NOT BK_CPU_ARCH STREQUAL "all")
  bk_add_cpu_module(bk_backend_cpu ${BK_CPU_ARCH})
elseif(x86)
  foreach(level x86-64 x86-64-v3 x86-64-v4)
    bk_add_cpu_module(bk_cpu_${level} ${level})
  endforeach()
  bk_add_module(bk_backend_cpu levels/dispatch.cpp)
  target_link_libraries(bk_backend_cpu PRIVATE ${CMAKE_DL_LIBS})
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  # Every such processor has NEON, which is all that the backend uses.
  bk_add_cpu_module(bk_backend_cpu armv8-a)
else()
  bk_add_cpu_module(bk_backend_cpu native)
endif()

# The backend runs this program, and looks for it beside its own module.
add_executable(bk_fft_planner fft/planner/main.cpp)
bk_configure_target(bk_fft_planner)
target_include_directories(bk_fft_planner PRIVATE .)
target_link_libraries(bk_fft_planner PRIVATE bk::runtime bk_cpu_libraries)
set_target_properties(bk_fft_planner PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
add_dependencies(bk_backend_cpu bk_fft_planner)
install(TARGETS bk_fft_planner RUNTIME DESTINATION ${CMAKE_INSTALL_LIBDIR})
set_property(GLOBAL APPEND PROPERTY BK_MODULES bk_fft_planner)

if(BK_BUILD_LLVM)
  add_subdirectory(llvm)
endif()
