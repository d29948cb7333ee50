# A library of its own, so that bk::workloads does not need what bk::table does.
bk_add_library(bk_formula formula)
bk_add_folder(bk_formula .)
target_link_libraries(bk_formula PUBLIC bk::table bk::workloads PRIVATE fmt::fmt)
