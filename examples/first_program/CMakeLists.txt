cmake_minimum_required(VERSION 3.25)
project(first_program CXX)

if(BK_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(bktensor GIT_REPOSITORY "${BK_GIT_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(bktensor)
else()
  find_package(bktensor REQUIRED)
endif()

add_executable(first_program main.cpp)
target_link_libraries(first_program PRIVATE bk::bk)
