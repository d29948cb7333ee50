add_library(bk_random_checks OBJECT program.cpp interpreter.cpp control.cpp checks.cpp)
bk_configure_target(bk_random_checks)
set_target_properties(bk_random_checks PROPERTIES UNITY_BUILD ${BK_UNITY_BUILD})
target_compile_options(bk_random_checks
  PUBLIC -O1 PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
target_include_directories(bk_random_checks PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(bk_random_checks PUBLIC bk::bk bk::conformance)

add_executable(bk_random_programs main.cpp)
bk_configure_target(bk_random_programs)
target_link_libraries(bk_random_programs PRIVATE bk_random_checks)

add_executable(bk_random_tests checks_test.cpp)
bk_configure_target(bk_random_tests)
target_link_libraries(bk_random_tests PRIVATE bk_random_checks GTest::gtest_main)
add_test(NAME RandomPrograms/checks COMMAND bk_random_tests)
set_tests_properties(RandomPrograms/checks PROPERTIES ENVIRONMENT "${environment}")

# Further arguments are environment variables.
function(bk_add_random_programs name backend first count)
  add_test(NAME RandomPrograms/${name} COMMAND bk_random_programs ${backend} ${first} ${count})
  set_tests_properties(RandomPrograms/${name} PROPERTIES
    TIMEOUT 900 COST 40 ENVIRONMENT "${environment};${ARGN}")
endfunction()

# Where each program is several new kernels to build, there are fewer.
if(BK_BUILD_CPU)
  bk_add_random_programs(tiles cpu 0 3000 BK_NATIVE_CODE=false)
endif()
if(BK_BUILD_CPU AND BK_BUILD_LLVM)
  set(count 1500)
  if(BK_SANITIZE)
    set(count 300)
  endif()
  bk_add_random_programs(native cpu 3000 ${count} BK_CACHE_DIR=/dev/null BK_NATIVE_CODE=true)
endif()
if(BK_BUILD_CUDA)
  bk_add_random_programs(cuda cuda 0 40)
endif()
