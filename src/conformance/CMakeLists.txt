bk_add_library(bk_conformance conformance)
target_include_directories(bk_conformance PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(bk_conformance PUBLIC bk::bk PRIVATE fmt::fmt)

# The cases only call the library, so optimising them would only slow the build.
bk_add_folder(bk_conformance . -O0)
set_source_files_properties(comparison.cpp guarded_device.cpp operands.cpp PROPERTIES
  UNITY_GROUP optimised)
