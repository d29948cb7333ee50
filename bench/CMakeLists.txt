find_package(benchmark REQUIRED)

add_executable(bk_bench main.cpp library.cpp direct.cpp)
bk_configure_target(bk_bench)
# OpenBLAS and FFTW are the very ones that the cpu backend found.
target_link_libraries(bk_bench PRIVATE bk::workloads bk_cpu_libraries benchmark::benchmark)
