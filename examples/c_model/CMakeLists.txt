cmake_minimum_required(VERSION 3.25)
project(c_model C)

find_package(bktensor REQUIRED)

add_executable(check_model check_model.c)
set_target_properties(check_model PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_link_libraries(check_model PRIVATE bk::bk)
