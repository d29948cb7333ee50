find_package(CLI11 2.1 REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(GIF 5 REQUIRED)
find_package(PNG REQUIRED)
find_package(Freetype REQUIRED)
find_file(BK_FONT DejaVuSans.ttf REQUIRED DOC "The font of the labels in pictures"
  PATH_SUFFIXES share/fonts/truetype/dejavu share/fonts/dejavu-sans-fonts share/fonts/TTF)

add_executable(bk_program)
bk_add_folder(bk_program .)
bk_add_folder(bk_program glmm)
bk_add_folder(bk_program images)
bk_add_folder(bk_program mixed)
bk_add_folder(bk_program radar)
bk_configure_target(bk_program)
set_target_properties(bk_program PROPERTIES OUTPUT_NAME bk)
target_compile_definitions(bk_program PRIVATE BK_VERSION="${PROJECT_VERSION}")
target_link_libraries(bk_program PRIVATE
  bk::conformance bk::formula CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json
  GIF::GIF PNG::PNG Freetype::Freetype ${CMAKE_DL_LIBS})
target_include_directories(bk_program PRIVATE .)
# CLI11's templates take long at -O3, and parsing the command line gains nothing by it.
set_source_files_properties(main.cpp radar/options.cpp
  PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
install(TARGETS bk_program)

# The program carries its font, so that it draws the same pictures wherever it is unpacked.
configure_file("${BK_FONT}" "${PROJECT_BINARY_DIR}/lib/bk_labels.ttf" COPYONLY)
install(FILES "${PROJECT_BINARY_DIR}/lib/bk_labels.ttf" TYPE LIB)

add_subdirectory(images/modules)
