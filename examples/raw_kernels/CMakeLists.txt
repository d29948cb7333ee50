cmake_minimum_required(VERSION 3.25)
project(raw_kernels CXX)

# The kernels are built when the program runs, so this needs no CUDA compiler.
find_package(bktensor REQUIRED)

add_executable(raw_kernels main.cpp)
target_link_libraries(raw_kernels PRIVATE bk::bk)
