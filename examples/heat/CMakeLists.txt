cmake_minimum_required(VERSION 3.25)
project(heat CXX)

find_package(bktensor REQUIRED)

add_executable(heat main.cpp)
target_link_libraries(heat PRIVATE bk::bk)
