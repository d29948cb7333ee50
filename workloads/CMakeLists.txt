bk_add_library(bk_workloads workloads glmm.cpp matrix.cpp radar.cpp scattering.cpp synthesis.cpp)
target_link_libraries(bk_workloads PUBLIC bk::bk)
