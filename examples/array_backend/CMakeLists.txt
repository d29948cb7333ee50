cmake_minimum_required(VERSION 3.25)
project(array_backend CXX)

find_package(bktensor REQUIRED)

# The file's name, libbk_backend_array.so, makes this the backend "array".
add_library(bk_backend_array MODULE array_backend.cpp)
target_link_libraries(bk_backend_array PRIVATE bk::bk)
