# libbk: every layer up to the C interface, and the reference backend.

# Asked for a version, Eigen's package refuses every other major one.
find_package(Eigen3 REQUIRED NO_MODULE)
if(Eigen3_VERSION VERSION_LESS 3.4)
  message(FATAL_ERROR "bktensor needs Eigen 3.4 or later, and found ${Eigen3_VERSION}")
endif()
find_package(fmt 9 REQUIRED)
find_package(tomlplusplus 3.3 REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
# Debian's CMake package for libzip fails unless its command-line tools are installed too.
find_path(BK_ZIP_INCLUDE zip.h REQUIRED)
find_library(BK_LIBRARY_zip zip REQUIRED)
find_path(BK_PROTOZERO_INCLUDE protozero/pbf_reader.hpp REQUIRED)
find_path(BK_DLPACK_INCLUDE dlpack/dlpack.h REQUIRED)

bk_add_library(bk_runtime runtime)
foreach(folder src/core ops src/transform src/control src/linalg src/signal src/backend src/io
        src/algorithms src/distributed src/model src/model/ops src/stats src/c_api
        backends/reference)
  bk_add_folder(bk_runtime ${folder})
endforeach()
# Eigen takes long to compile, and these files seldom change.
set_source_files_properties(src/linalg/cholesky_analysis.cpp src/algorithms/fisher_covariance.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(src/algorithms/vector_loops.cpp PROPERTIES COMPILE_OPTIONS -fopenmp-simd)
if(BK_QUICK_REBUILD)
  set_target_properties(bk_runtime PROPERTIES UNITY_BUILD OFF)
  target_compile_options(bk_runtime PRIVATE -Og)
endif()
set_target_properties(bk_runtime PROPERTIES OUTPUT_NAME bk)
target_include_directories(bk_runtime
  PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(bk_runtime
  PUBLIC Threads::Threads
  PRIVATE Eigen3::Eigen fmt::fmt tomlplusplus::tomlplusplus "${BK_LIBRARY_zip}" ZLIB::ZLIB ${CMAKE_DL_LIBS})
target_include_directories(bk_runtime SYSTEM PRIVATE
  "${BK_ZIP_INCLUDE}" "${BK_PROTOZERO_INCLUDE}" "${BK_DLPACK_INCLUDE}")
# Calls within the library go straight to their functions, which matters on small tensors.
target_compile_options(bk_runtime PRIVATE -fno-semantic-interposition -fno-plt)
target_link_options(bk_runtime PRIVATE LINKER:-Bsymbolic-functions)

# What programs link: the library, with its backends built beside it.
add_library(bk INTERFACE)
add_library(bk::bk ALIAS bk)
target_link_libraries(bk INTERFACE bk_runtime)
install(TARGETS bk EXPORT bktensor)
