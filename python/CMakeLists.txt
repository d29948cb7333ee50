# The package is put together in python/ of the build folder, where it can be imported.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir COMMAND_ERROR_IS_FATAL ANY
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

set(package "${CMAKE_CURRENT_BINARY_DIR}/bktensor")
file(GLOB_RECURSE python_sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/bktensor"
     bktensor/*.py bktensor/py.typed)
foreach(file ${python_sources})
  configure_file(bktensor/${file} "${package}/${file}" COPYONLY)
endforeach()

nanobind_add_module(bk_python NB_DOMAIN bktensor NB_SUPPRESS_WARNINGS NOMINSIZE)
bk_add_folder(bk_python core)
target_compile_options(bk_python PRIVATE $<$<CONFIG:Release>:-O2>)
bk_configure_target(bk_python)
set_target_properties(bk_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY "${package}" INSTALL_RPATH "$ORIGIN/lib")
target_compile_definitions(bk_python PRIVATE BK_VERSION="${PROJECT_VERSION}")
target_include_directories(bk_python SYSTEM PRIVATE "${BK_DLPACK_INCLUDE}" ${Python_INCLUDE_DIRS})
target_link_libraries(bk_python PRIVATE bk::conformance bk::formula)

add_custom_command(TARGET bk_python POST_BUILD WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}"
  COMMAND Python::Interpreter -B -m nanobind.stubgen --quiet --recursive --include-private
          --module bktensor._core --output-dir "${package}"
          --pattern-file "${CMAKE_CURRENT_SOURCE_DIR}/stub_patterns.txt")

if(SKBUILD)
  install(TARGETS bk_python DESTINATION bktensor COMPONENT python)
  install(DIRECTORY "${package}/_core" DESTINATION bktensor COMPONENT python)
  # A wheel holds no links, so each library has the one name that it is loaded by.
  foreach(library bk_runtime bk_conformance bk_table bk_workloads bk_formula)
    set_target_properties(${library} PROPERTIES VERSION ${PROJECT_VERSION_MAJOR})
  endforeach()
  get_property(modules GLOBAL PROPERTY BK_MODULES)
  install(TARGETS bk_runtime bk_conformance bk_table bk_workloads bk_formula ${modules}
          LIBRARY DESTINATION bktensor/lib COMPONENT python NAMELINK_SKIP
          RUNTIME DESTINATION bktensor/lib COMPONENT python)
  if(BK_BUILD_PROGRAM)
    set_target_properties(bk_program PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
    install(TARGETS bk_program DESTINATION bktensor/bin COMPONENT python)
    install(FILES "${PROJECT_BINARY_DIR}/lib/bk_labels.ttf" DESTINATION bktensor/lib COMPONENT python)
    install(PROGRAMS launcher.py RENAME bk DESTINATION "${SKBUILD_SCRIPTS_DIR}" COMPONENT python)
  endif()
endif()
