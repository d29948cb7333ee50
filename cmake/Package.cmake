# The files that find_package(bktensor) and pkg-config read, and the archive that CPack makes.

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/bktensor)
write_basic_package_version_file(bktensorConfigVersion.cmake COMPATIBILITY AnyNewerVersion)

install(DIRECTORY include/bk TYPE INCLUDE)
install(EXPORT bktensor NAMESPACE bk:: FILE bktensorTargets.cmake DESTINATION ${package_dir})
install(FILES cmake/bktensorConfig.cmake "${PROJECT_BINARY_DIR}/bktensorConfigVersion.cmake"
        DESTINATION ${package_dir})
install(FILES LICENSE TYPE DOC)

# Paths start from the .pc file's own folder, so that the installation can move.
function(bk_install_pkg_config name target requires description)
  if(NOT TARGET ${target})
    return()
  endif()
  get_target_property(library ${target} OUTPUT_NAME)
  if(NOT library)
    set(library ${target})
  endif()
  file(RELATIVE_PATH to_headers "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
  configure_file(cmake/bktensor.pc.in pkgconfig/${name}.pc @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/pkgconfig/${name}.pc"
          DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

bk_install_pkg_config(bktensor bk_runtime "" "${PROJECT_DESCRIPTION}")
bk_install_pkg_config(bktensor-conformance bk_conformance bktensor "The checks of a backend")
bk_install_pkg_config(bktensor-workloads bk_workloads bktensor "Radar, scattering and other jobs")
bk_install_pkg_config(bktensor-table bk_table bktensor "The reader of CSV tables")
bk_install_pkg_config(bktensor-formula bk_formula "bktensor-table bktensor-workloads"
                      "Mixed models by formula")

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_STRIP_FILES ON)
  # The name warns of an archive that suits only processors like the one that built it.
  string(TOLOWER "${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}" CPACK_SYSTEM_NAME)
  if(BK_BUILD_CPU AND NOT BK_CPU_ARCH STREQUAL "all")
    string(APPEND CPACK_SYSTEM_NAME -${BK_CPU_ARCH})
  endif()
  include(CPack)
endif()
