# Each example is a project of its own, for an installed bktensor. Here they are built in the tree, so
# that they get its warnings.
add_executable(first_program first_program/main.cpp)
add_executable(raw_kernels raw_kernels/main.cpp)
add_executable(eight_schools hierarchical/eight_schools.cpp)
add_executable(radon hierarchical/radon.cpp)
add_executable(heat heat/main.cpp)
add_executable(internals internals/main.cpp)
add_executable(robust_regression robust_regression/main.cpp)
add_library(bk_backend_array MODULE array_backend/array_backend.cpp)
foreach(example first_program raw_kernels eight_schools radon heat internals robust_regression
        bk_backend_array)
  bk_configure_target(${example})
  target_link_libraries(${example} PRIVATE bk::bk)
  set_target_properties(${example} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}"
    LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
endforeach()
