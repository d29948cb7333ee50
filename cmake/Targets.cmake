# What all of the project's targets share.

# The build tree has the layout of an installation, so backends lie beside the library in both.
function(bk_configure_target target)
  file(RELATIVE_PATH bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin"
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib"
    INSTALL_RPATH "$ORIGIN;$ORIGIN/${bin_to_lib}"
    INSTALL_RPATH_USE_LINK_PATH ON)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow)
  # Where the processor can, as any Arm can, compilers would fuse a product with the sum after it.
  # Results would then differ between platforms, and between a loop's vector body and its tail.
  target_compile_options(${target} PRIVATE -ffp-contract=off)
  # GCC 12 finds overlaps in std::string concatenation that are not there.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
  # Clang 19 reports a deprecated call within the std::stable_sort of GCC 12's library.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
  if(BK_SANITIZE)
    set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
    target_compile_options(${target} PRIVATE ${sanitizers} -fno-omit-frame-pointer)
    target_compile_definitions(${target} PRIVATE _GLIBCXX_ASSERTIONS)
    target_link_options(${target} PRIVATE ${sanitizers})
  endif()
endfunction()

# Adds a folder's sources, which are compiled as one file: most of the time of a small one goes to
# the headers and templates that they all share.
function(bk_add_folder target folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  string(MAKE_C_IDENTIFIER ${folder} group)
  target_sources(${target} PRIVATE ${sources})
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${BK_UNITY_BUILD} UNITY_BUILD_MODE GROUP)
  # GCC takes each source for a header there, in which types with no linkage would be a mistake.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()

# An installed shared library that programs link as bk::<export_name>.
function(bk_add_library target export_name)
  add_library(${target} SHARED ${ARGN})
  add_library(bk::${export_name} ALIAS ${target})
  bk_configure_target(${target})
  set_target_properties(${target} PROPERTIES
    EXPORT_NAME ${export_name} VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
  install(TARGETS ${target} EXPORT bktensor)
endfunction()

# A module that is loaded at run time. Building a program that links bk::bk builds it too.
function(bk_add_module target)
  add_library(${target} MODULE ${ARGN})
  bk_configure_target(${target})
  target_link_libraries(${target} PRIVATE bk::runtime)
  target_link_options(${target} PRIVATE LINKER:--no-undefined)
  add_dependencies(bk ${target})
  install(TARGETS ${target} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
  set_property(GLOBAL APPEND PROPERTY BK_MODULES ${target})
endfunction()
