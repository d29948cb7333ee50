# The files that find_package(bktensor) reads.

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/bktensor)
write_basic_package_version_file(bktensorConfigVersion.cmake COMPATIBILITY AnyNewerVersion)

install(DIRECTORY include/bk TYPE INCLUDE)
install(EXPORT bktensor NAMESPACE bk:: FILE bktensorTargets.cmake DESTINATION ${package_dir})
install(FILES cmake/bktensorConfig.cmake "${PROJECT_BINARY_DIR}/bktensorConfigVersion.cmake"
        DESTINATION ${package_dir})
install(FILES LICENSE TYPE DOC)
