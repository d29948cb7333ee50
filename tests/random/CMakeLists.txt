add_executable(bk_random_programs)
bk_add_folder(bk_random_programs . -O1)
bk_configure_target(bk_random_programs)
target_include_directories(bk_random_programs PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(bk_random_programs PRIVATE bk::bk bk::conformance)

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
  bk_add_random_programs(native cpu 3000 1500 BK_CACHE_DIR=/dev/null)
endif()
if(BK_BUILD_CUDA)
  bk_add_random_programs(cuda cuda 0 40)
endif()
