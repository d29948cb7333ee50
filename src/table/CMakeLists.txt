# A library of its own, so that libbk needs neither libcsv nor utf8proc.
find_package(Iconv REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_path(BK_CSV_INCLUDE csv.h REQUIRED)
find_library(BK_LIBRARY_csv csv REQUIRED)
find_path(BK_UTF8PROC_INCLUDE utf8proc.h REQUIRED)
find_library(BK_LIBRARY_utf8proc utf8proc REQUIRED)

bk_add_library(bk_table table)
bk_add_folder(bk_table .)
target_link_libraries(bk_table
  PUBLIC bk::bk
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json Iconv::Iconv ZLIB::ZLIB "${BK_LIBRARY_csv}"
          "${BK_LIBRARY_utf8proc}")
target_include_directories(bk_table SYSTEM PRIVATE "${BK_CSV_INCLUDE}" "${BK_UTF8PROC_INCLUDE}")
