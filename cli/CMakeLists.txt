find_package(CLI11 2.1 REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(GIF 5 REQUIRED)
find_package(PNG REQUIRED)
find_package(Iconv REQUIRED)
find_package(ZLIB REQUIRED)
find_path(BK_CSV_INCLUDE csv.h REQUIRED)
find_library(BK_LIBRARY_csv csv REQUIRED)

add_executable(bk_program)
bk_add_folder(bk_program .)
bk_add_folder(bk_program glmm)
bk_configure_target(bk_program)
set_target_properties(bk_program PROPERTIES OUTPUT_NAME bk)
target_compile_definitions(bk_program PRIVATE BK_VERSION="${PROJECT_VERSION}")
target_link_libraries(bk_program PRIVATE
  bk::conformance bk::workloads CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json
  GIF::GIF PNG::PNG Iconv::Iconv ZLIB::ZLIB "${BK_LIBRARY_csv}")
target_include_directories(bk_program PRIVATE .)
target_include_directories(bk_program SYSTEM PRIVATE "${BK_CSV_INCLUDE}")
# Parsing the command line needs no speed, and optimising it takes long.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
install(TARGETS bk_program)
