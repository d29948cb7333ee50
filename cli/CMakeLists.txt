find_package(CLI11 2.1 REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(GIF 5 REQUIRED)
find_package(PNG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(bk_program ${sources})
bk_configure_target(bk_program)
set_target_properties(bk_program PROPERTIES OUTPUT_NAME bk)
target_compile_definitions(bk_program PRIVATE BK_VERSION="${PROJECT_VERSION}")
target_link_libraries(bk_program PRIVATE
  bk::conformance bk::workloads CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json
  GIF::GIF PNG::PNG)
# Parsing the command line needs no speed, and optimising it takes long.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
install(TARGETS bk_program)
