# Tests of the cpu backend's parts, which link its code and not its module.

add_executable(bk_cpu_tests thread_pool_test.cpp fft_passes_test.cpp measured_plan_test.cpp)
bk_configure_target(bk_cpu_tests)
if(TARGET bk_backend_cpu_objects)
  target_link_libraries(bk_cpu_tests PRIVATE bk_backend_cpu_objects)
else()
  target_link_libraries(bk_cpu_tests PRIVATE bk_cpu_x86-64_objects)
endif()
target_link_libraries(bk_cpu_tests PRIVATE GTest::gtest_main)
target_compile_options(bk_cpu_tests PRIVATE -O1)
# The backend looks for the FFT planner and the LLVM module beside its own code.
add_dependencies(bk_cpu_tests bk_fft_planner)
set_target_properties(bk_cpu_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
if(BK_BUILD_LLVM)
  target_sources(bk_cpu_tests PRIVATE sweep_kernel.cpp native_sweep_test.cpp code_memory_test.cpp)
  add_dependencies(bk_cpu_tests bk_llvm)
endif()

# Under the sanitizers the sweep has one instruction set, since one generator serves them all.
set(filter "*")
if(BK_SANITIZE)
  set(filter "-*/sse2_*:*/avx512_*:*/avx2_in_pairs_*")
endif()
# The sweep's kernels are each used once, so they get a cache folder that cannot be made.
gtest_discover_tests(bk_cpu_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES TEST_FILTER "${filter}"
  PROPERTIES TIMEOUT 600 ENVIRONMENT BK_CACHE_DIR=/dev/null)
