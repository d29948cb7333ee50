bk_add_library(bk_conformance conformance)
target_include_directories(bk_conformance PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(bk_conformance PUBLIC bk::bk PRIVATE fmt::fmt)

bk_add_folder(bk_conformance .)
# The cases only call the library, so -O3 would only slow the build.
target_compile_options(bk_conformance PRIVATE $<$<CONFIG:Release>:-O1>)
