find_package(benchmark REQUIRED)

function(bk_add_benchmarks name)
  add_executable(${name} ${ARGN})
  bk_configure_target(${name})
  target_include_directories(${name} PRIVATE .)
  target_link_libraries(${name} PRIVATE bk::workloads benchmark::benchmark)
endfunction()

if(BK_BUILD_CPU)
  bk_add_benchmarks(bk_bench main.cpp exchange.cpp library.cpp direct.cpp loops.cpp
                    ../cli/glmm/scalar_tape.cpp)
  set_source_files_properties(loops.cpp PROPERTIES
    COMPILE_OPTIONS "-O3;-ffp-contract=fast;$<$<NOT:$<BOOL:${CMAKE_CROSSCOMPILING}>>:-march=native>")
  target_include_directories(bk_bench PRIVATE ../cli)
  bk_add_benchmarks(bk_bench_ranks ranks.cpp)
  # OpenBLAS and FFTW are the very ones that the cpu backend found.
  find_package(OpenMP REQUIRED)
  target_link_libraries(bk_bench PRIVATE OpenMP::OpenMP_CXX bk_cpu_libraries)
endif()
if(BK_BUILD_CUDA)
  bk_add_benchmarks(bk_bench_gpu gpu/main.cpp gpu/library.cpp gpu/direct.cpp)
  target_link_libraries(bk_bench_gpu PRIVATE CUDA::cudart CUDA::cublas CUDA::cufft)
  target_link_options(bk_bench_gpu PRIVATE LINKER:--as-needed)
endif()
