find_package(GTest REQUIRED)
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
include(GoogleTest)

file(GLOB sources CONFIGURE_DEPENDS */*_test.cpp)
add_executable(bk_tests support.cpp ${sources})
bk_configure_target(bk_tests)
target_include_directories(bk_tests PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(bk_tests PRIVATE bk::conformance bk::workloads GTest::gtest_main)
# Tests spend their time in the library, and build several times faster unoptimised.
target_compile_options(bk_tests PRIVATE -O0)
set_source_files_properties(support.cpp PROPERTIES
  COMPILE_DEFINITIONS BK_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_sources(bk_tests PRIVATE "${PROJECT_SOURCE_DIR}/backends/cpu/allocator.cpp")

# Tests run side by side, so idle threads must not spin.
set(environment OMP_WAIT_POLICY=passive)
gtest_discover_tests(bk_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES TEST_FILTER "-*Huge*"
  PROPERTIES ENVIRONMENT ${environment} TIMEOUT 600)
gtest_discover_tests(bk_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES TEST_FILTER "*Huge*"
  PROPERTIES LABELS huge RUN_SERIAL ON TIMEOUT 1200)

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

function(bk_add_python_test name)
  add_test(NAME ${name} COMMAND Python3::Interpreter -B -m unittest discover
           -s "${CMAKE_CURRENT_SOURCE_DIR}/${name}")
  set_tests_properties(${name} PROPERTIES TIMEOUT 1200 ENVIRONMENT
    "${environment};BK_BUILD_DIR=${PROJECT_BINARY_DIR};BK_SANITIZED=${BK_SANITIZE}")
endfunction()

bk_add_python_test(cli)
# A program outside cannot link a sanitised library without being sanitised itself.
if(NOT BK_SANITIZE)
  bk_add_python_test(package)
  set_tests_properties(package PROPERTIES COST 100)
endif()

if(BK_BUILD_CUDA)
  add_subdirectory(cuda/simulator)
endif()
