find_package(GTest REQUIRED)
include(GoogleTest)

set(BK_TEST_CODE_CACHE "${CMAKE_CURRENT_BINARY_DIR}/code" CACHE PATH "The tests' BK_CACHE_DIR")

# Tests run side by side, so idle threads and ranks must not spin.
set(environment OMP_WAIT_POLICY=passive OMPI_MCA_mpi_yield_when_idle=1 BK_VERIFY_KERNELS=1
                "BK_CACHE_DIR=${BK_TEST_CODE_CACHE}")
file(GLOB sources CONFIGURE_DEPENDS */*_test.cpp)
list(FILTER sources EXCLUDE REGEX "/tests/(cpu|random)/[^/]*$")
if(BK_BUILD_CPU)
  list(APPEND backends cpu)
endif()
if(NOT BK_BUILD_CUDA)
  list(FILTER sources EXCLUDE REGEX "/cuda/[^/]*$")
elseif(NOT BK_SANITIZE)
  list(APPEND backends cuda)
endif()
# The sanitizers see into the tiles, but not into generated code. So under them the general tests
# run on tiles, and the two generators get tests of their own, below and in random/ and cpu/.
if(BK_SANITIZE)
  list(APPEND environment BK_NATIVE_CODE=false)
  list(FILTER sources EXCLUDE REGEX "/cuda/simulator_test.cpp$")
endif()
if(BK_BUILD_CUDA AND BK_SIMULATE_CUDA)
  add_subdirectory(cuda/simulator)
  list(APPEND environment "LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/simulator")
else()
  list(FILTER sources EXCLUDE REGEX "/cuda/simulator_test.cpp$")
endif()
list(JOIN backends " " backends)

add_executable(bk_tests support.cpp ${sources})
bk_configure_target(bk_tests)
target_include_directories(bk_tests PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(bk_tests PRIVATE bk::conformance bk::formula GTest::gtest_main)
if(BK_BUILD_CUDA)
  # Some tests play another library that uses the same card.
  target_link_libraries(bk_tests PRIVATE CUDA::cudart ${CMAKE_DL_LIBS})
endif()
# Tests spend their time in the library, and build several times faster unoptimised.
target_compile_options(bk_tests PRIVATE -O0 $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
set_target_properties(bk_tests PROPERTIES UNITY_BUILD ${BK_UNITY_BUILD} UNITY_BUILD_BATCH_SIZE 8)
set_source_files_properties(support.cpp PROPERTIES
  COMPILE_DEFINITIONS
  "BK_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";BK_TUNED_BACKENDS=\"${backends}\"")
target_sources(bk_tests PRIVATE "${PROJECT_SOURCE_DIR}/backends/cpu/allocator.cpp")
include(oracle/Oracle.cmake)

gtest_discover_tests(bk_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES TEST_FILTER "-*Huge*"
  TEST_LIST ordinary PROPERTIES TIMEOUT 600)
gtest_discover_tests(bk_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES TEST_FILTER "*Huge*"
  TEST_LIST huge PROPERTIES LABELS huge RUN_SERIAL ON TIMEOUT 1200)
# Discovery cannot pass on a property that is a list.
file(CONFIGURE OUTPUT environment.cmake @ONLY
  CONTENT [[set_tests_properties(${ordinary} ${huge} PROPERTIES ENVIRONMENT "@environment@")]])
set_property(DIRECTORY APPEND PROPERTY
  TEST_INCLUDE_FILES "${CMAKE_CURRENT_BINARY_DIR}/environment.cmake")

add_subdirectory(random)

# The rest test the program as a whole, whose default backend is cpu.
if(NOT BK_BUILD_CPU)
  return()
endif()
add_subdirectory(cpu)
if(BK_SANITIZE)
  function(bk_add_generator_test name backend trials)
    add_test(NAME generators/${name} COMMAND bk_program conform --backend ${backend} --filter ${trials})
    set_tests_properties(generators/${name} PROPERTIES
      COST 50 ENVIRONMENT "${environment};BK_NATIVE_CODE=true")
  endfunction()
  if(BK_BUILD_LLVM)
    bk_add_generator_test(llvm cpu "[!b]*/float32/odd")
  endif()
  if(BK_BUILD_CUDA)
    bk_add_generator_test(cuda cuda "[!b]*/float32/special")
  endif()
elseif(BK_BUILD_LLVM)
  # The tests above compile to native code.
  add_test(NAME tiles COMMAND bk_tests --gtest_brief=1
           "--gtest_filter=*cpu_*:Elementary*-*Huge*:*cuda*")
  set_tests_properties(tiles PROPERTIES COST 50 ENVIRONMENT "${environment};BK_NATIVE_CODE=false;BK_TEST_SAMPLE=1")
endif()
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

function(bk_add_idle_backend name version_offset)
  add_library(bk_backend_${name} MODULE cli/idle_backend.cpp)
  bk_configure_target(bk_backend_${name})
  set_target_properties(bk_backend_${name} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  target_compile_definitions(bk_backend_${name} PRIVATE VERSION_OFFSET=${version_offset})
  target_link_libraries(bk_backend_${name} PRIVATE bk::bk)
endfunction()

bk_add_idle_backend(idle 0)
bk_add_idle_backend(future 1)

# These are long, so their cost has them start first.
function(bk_add_python_test name)
  add_test(NAME ${name} COMMAND Python3::Interpreter -B -m unittest discover
           -s "${CMAKE_CURRENT_SOURCE_DIR}/${name}")
  set_tests_properties(${name} PROPERTIES TIMEOUT 1200 COST 60 ENVIRONMENT
    "${environment};BK_BUILD_DIR=${PROJECT_BINARY_DIR};BK_SANITIZED=${BK_SANITIZE};PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/cli")
endfunction()

if(BK_BUILD_PYTHON)
  foreach(name python clients)
    add_test(NAME ${name} COMMAND "${Python_EXECUTABLE}" -B -m pytest -q -p no:cacheprovider
             "${CMAKE_CURRENT_SOURCE_DIR}/${name}")
    set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT
      "${environment};PYTHONPATH=${PROJECT_BINARY_DIR}/python")
  endforeach()
endif()

# Every rank of this program runs the same tests.
add_executable(bk_rank_tests distributed/collectives.cpp support.cpp)
bk_configure_target(bk_rank_tests)
target_include_directories(bk_rank_tests PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(bk_rank_tests PRIVATE bk::workloads GTest::gtest_main)
target_compile_options(bk_rank_tests PRIVATE -O0)
add_test(NAME one_rank COMMAND bk_rank_tests)
set_tests_properties(one_rank PROPERTIES ENVIRONMENT "${environment}")
if(BK_BUILD_MPI)
  bk_add_python_test(distributed)
endif()

bk_add_python_test(cli)
# Their files are written and read by astropy, Pillow and tifffile.
foreach(name fits jpeg tiff)
  if(BK_ORACLE_PYTHON AND TARGET bk_${name})
    add_test(NAME images/${name} COMMAND "${BK_ORACLE_PYTHON}" -B -m unittest discover
             -s "${CMAKE_CURRENT_SOURCE_DIR}/images" -p test_${name}.py)
    set_tests_properties(images/${name} PROPERTIES TIMEOUT 600 ENVIRONMENT
      "${environment};BK_BUILD_DIR=${PROJECT_BINARY_DIR};PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/cli")
  endif()
endforeach()
bk_add_python_test(layout)
bk_add_python_test(gpu_script)
# A program outside cannot link a sanitised library without being sanitised itself.
if(NOT BK_SANITIZE)
  bk_add_python_test(package)
  set_tests_properties(package PROPERTIES COST 100)
endif()
if(BK_BUILD_CUDA AND BK_SIMULATE_CUDA AND NOT BK_SANITIZE)
  list(APPEND environment "BK_NVRTC=${CUDA_nvrtc_LIBRARY}" "BK_CUDA=${CUDAToolkit_VERSION_MAJOR}")
  bk_add_python_test(cuda/compiled)
  bk_add_python_test(cuda/simulated)
endif()
