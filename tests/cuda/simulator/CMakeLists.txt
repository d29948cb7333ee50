# One library with the names of all of CUDA's. A program finds it through LD_LIBRARY_PATH.
set(BK_SANITIZE OFF)  # ASan cannot follow its fibers' stacks.
find_package(Boost 1.74 REQUIRED CONFIG COMPONENTS context)
find_library(BK_LIBRARY_fftw3 fftw3 REQUIRED)
find_library(BK_OPENBLAS_LIBRARY NAMES openblaso openblas PATH_SUFFIXES openblas-openmp REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(bk_cuda_simulator MODULE ${sources})
bk_configure_target(bk_cuda_simulator)
set(folder "${PROJECT_BINARY_DIR}/simulator")
set_target_properties(bk_cuda_simulator PROPERTIES
  CXX_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY "${folder}")
target_include_directories(bk_cuda_simulator PRIVATE "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(bk_cuda_simulator PRIVATE
  CUDA::toolkit Boost::context "${BK_LIBRARY_fftw3}" "${BK_OPENBLAS_LIBRARY}" ${CMAKE_DL_LIBS})

# Clang's check of alignment passes over a store of a whole struct, as a kernel's wide ones are.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  set(BK_SIMULATOR_COMPILER "${CMAKE_CXX_COMPILER}")
endif()
find_program(BK_SIMULATOR_COMPILER g++ REQUIRED)

set(image_format builtins.cuh machine.hpp nvrtc.cpp simulator.hpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${image_format})
foreach(file ${image_format})
  file(MD5 "${CMAKE_CURRENT_SOURCE_DIR}/${file}" digest)
  string(MD5 version "${version}${digest}")
endforeach()
string(SUBSTRING ${version} 0 7 version)
set_source_files_properties(nvrtc.cpp PROPERTIES COMPILE_DEFINITIONS
  "BK_HOST_COMPILER=\"${BK_SIMULATOR_COMPILER}\";BK_SIMULATOR_FOLDER=\"${CMAKE_CURRENT_SOURCE_DIR}\";BK_SIMULATOR_VERSION=0x${version}")

# NVIDIA gives each symbol its library's soname as its version. The driver's have none.
file(MAKE_DIRECTORY "${folder}")
set(major ${CUDAToolkit_VERSION_MAJOR})
math(EXPR previous "${major} - 1")
foreach(library cudart.so.${major} nvrtc.so.${major} cublas.so.${major} cufft.so.${previous}
        cusolver.so.${previous})
  string(REGEX REPLACE "(rt)?\\.so.*" "" prefix ${library})
  string(APPEND versions "lib${library} { global: ${prefix}*; };\n")
  file(CREATE_LINK libbk_cuda_simulator.so "${folder}/lib${library}" SYMBOLIC)
endforeach()
file(CREATE_LINK libbk_cuda_simulator.so "${folder}/libcuda.so.1" SYMBOLIC)
file(CONFIGURE OUTPUT versions.map CONTENT "${versions}")
target_link_options(bk_cuda_simulator PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/versions.map" LINKER:--no-undefined)
