# Sets BK_LLVM_CONFIG to the llvm-config of an LLVM from 19 on that has its static libraries.

# In a cross build, llvm-config is a program for the other processor, and runs in the emulator.
function(bk_llvm_is_usable result candidate)
  set(command ${CMAKE_CROSSCOMPILING_EMULATOR} "${candidate}")
  execute_process(COMMAND ${command} --version OUTPUT_VARIABLE version ERROR_QUIET)
  execute_process(COMMAND ${command} --link-static --libfiles orcjit
                  RESULT_VARIABLE lacks_libraries OUTPUT_QUIET ERROR_QUIET)
  if(lacks_libraries OR NOT version VERSION_GREATER_EQUAL 19)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

# The oldest comes first, since 19 is the one that CI tests.
block()
  foreach(version RANGE 19 40)
    list(APPEND names llvm-config-${version})
  endforeach()
  find_program(BK_LLVM_CONFIG NAMES ${names} llvm-config VALIDATOR bk_llvm_is_usable)
endblock()
