target_compile_options(bk_runtime PRIVATE -fsanitize=fuzzer-no-link)

foreach(name npy npz mtx einsum onnx connx formula)
  add_executable(fuzz_${name} ${name}.cpp)
  bk_configure_target(fuzz_${name})
  target_compile_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  target_link_libraries(fuzz_${name} PRIVATE bk::bk)
endforeach()

target_compile_options(bk_formula PRIVATE -fsanitize=fuzzer-no-link)
target_link_libraries(fuzz_formula PRIVATE bk::formula)
