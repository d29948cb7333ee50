# LLVM is linked statically and hidden, since the process may hold another, such as Numba's.
function(bk_ask_llvm result)
  execute_process(COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} "${BK_LLVM_CONFIG}" ${ARGN}
                  COMMAND_ERROR_IS_FATAL ANY OUTPUT_VARIABLE answer OUTPUT_STRIP_TRAILING_WHITESPACE)
  separate_arguments(answer)
  set(${result} ${answer} PARENT_SCOPE)
endfunction()
bk_ask_llvm(llvm_include --includedir)
bk_ask_llvm(llvm_libraries --link-static --libfiles orcjit native irreader passes)
find_package(ZLIB REQUIRED)
find_library(BK_LIBRARY_zstd zstd REQUIRED)

# LLVM's inline allocators work under ASan only if its libraries are built with it too.
set(BK_SANITIZE OFF)
bk_add_module(bk_llvm jit.cpp code_memory.cpp)
target_include_directories(bk_llvm SYSTEM PRIVATE ${llvm_include})
target_link_libraries(bk_llvm PRIVATE ${llvm_libraries} ZLIB::ZLIB "${BK_LIBRARY_zstd}")
file(CONFIGURE OUTPUT exports.map CONTENT "{ global: bk_llvm_jit; local: *; };\n")
target_link_options(bk_llvm PRIVATE LINKER:--gc-sections
  "LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map")

# Cached code depends on how jit.cpp builds it.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS jit.cpp)
file(MD5 "${CMAKE_CURRENT_SOURCE_DIR}/jit.cpp" digest)
target_compile_definitions(bk_llvm PRIVATE BK_JIT_DIGEST="${digest}")
