cmake_minimum_required(VERSION 3.25)
project(bktensor VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "A tensor library with backends chosen at run time")

option(BK_BUILD_CPU "Build the cpu backend" ON)
option(BK_BUILD_PROGRAM "Build the bk program" ${PROJECT_IS_TOP_LEVEL})
option(BK_BUILD_TESTS "Build the tests" OFF)
option(BK_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(BK_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
set(BK_CPU_ARCH native CACHE STRING "The -march of the cpu backend")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/Targets.cmake)
include(cmake/Library.cmake)

if(BK_BUILD_CPU)
  add_subdirectory(backends/cpu)
endif()

add_subdirectory(src/conformance)
add_subdirectory(workloads)
if(BK_BUILD_PROGRAM)
  add_subdirectory(cli)
endif()
if(BK_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(BK_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()

include(cmake/Package.cmake)
