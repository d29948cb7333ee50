bk_add_module(bk_mpi transport.cpp)
target_include_directories(bk_mpi PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(bk_mpi PRIVATE MPI::MPI_CXX)
