cmake_minimum_required(VERSION 3.25)
project(robust_regression LANGUAGES CXX)

find_package(bktensor REQUIRED)

add_executable(robust_regression main.cpp)
target_link_libraries(robust_regression PRIVATE bk::bk)
