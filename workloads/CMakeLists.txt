bk_add_library(bk_workloads workloads)
bk_add_folder(bk_workloads .)
bk_add_folder(bk_workloads detection)
target_link_libraries(bk_workloads PUBLIC bk::bk PRIVATE fmt::fmt)
