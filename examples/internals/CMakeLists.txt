cmake_minimum_required(VERSION 3.25)
project(internals CXX)

find_package(bktensor REQUIRED)

add_executable(internals main.cpp)
target_link_libraries(internals PRIVATE bk::bk)
