cmake_minimum_required(VERSION 3.25)
project(hierarchical LANGUAGES CXX)

find_package(bktensor REQUIRED)

foreach(model eight_schools radon)
  add_executable(${model} ${model}.cpp)
  target_link_libraries(${model} PRIVATE bk::bk)
endforeach()
