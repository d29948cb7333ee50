# The files of device/ are built at run time, by NVRTC, so the module holds them as text.
file(GLOB headers CONFIGURE_DEPENDS device/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
foreach(header ${headers})
  cmake_path(GET header FILENAME name)
  file(READ ${header} text)
  string(APPEND header_names "\"${name}\", ")
  string(APPEND header_texts "R\"header(${text})header\",\n")
endforeach()
string(SHA256 headers_digest "${header_names}${header_texts}")
file(CONFIGURE OUTPUT embedded_headers.hpp @ONLY CONTENT [[
#pragma once
#include <array>
constexpr std::array header_names{@header_names@};
constexpr std::array header_texts{@header_texts@};
constexpr const char* headers_digest = "@headers_digest@";
]])

bk_add_module(bk_backend_cuda)
bk_add_folder(bk_backend_cuda .)
bk_add_folder(bk_backend_cuda generator)
target_include_directories(bk_backend_cuda PRIVATE .)
target_include_directories(bk_backend_cuda SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
list(GET CUDAToolkit_INCLUDE_DIRS 0 toolkit_headers)
set_source_files_properties(compiler.cpp PROPERTIES
  COMPILE_DEFINITIONS "BK_CUDA_HEADERS=\"${toolkit_headers}\"")
target_link_libraries(bk_backend_cuda PRIVATE CUDA::cudart CUDA::nvrtc fmt::fmt ${CMAKE_DL_LIBS})
# NVRTC's imported target brings in the driver, which is absent where there is no GPU.
target_link_options(bk_backend_cuda PRIVATE LINKER:--as-needed)

# In a Python environment, NVIDIA's packages lie beside ours, and come before a toolkit.
if(SKBUILD)
  if(CUDAToolkit_VERSION_MAJOR EQUAL 12)
    set(packages cuda_runtime cuda_nvrtc cublas cufft cusolver)
  else()
    set(packages cu${CUDAToolkit_VERSION_MAJOR})
  endif()
  list(TRANSFORM packages REPLACE ".+" "$ORIGIN/../../nvidia/\\0/lib")
  set_property(TARGET bk_backend_cuda APPEND PROPERTY INSTALL_RPATH ${packages})
endif()
