bk_add_module(bk_matio reader.cpp)
target_include_directories(bk_matio PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(bk_matio PRIVATE "${BK_LIBRARY_matio}")
