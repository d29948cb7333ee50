file(GLOB sources CONFIGURE_DEPENDS *.cpp)
bk_add_library(bk_conformance conformance ${sources})
target_include_directories(bk_conformance PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(bk_conformance PUBLIC bk::bk PRIVATE fmt::fmt)

# The cases only call the library, so optimising them would only slow the build.
file(GLOB cases cases_*.cpp known_gradients.cpp transforms.cpp)
set_source_files_properties(${cases} PROPERTIES COMPILE_OPTIONS -O0)
