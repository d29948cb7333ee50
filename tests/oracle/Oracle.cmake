# Makes the values that conformance/numpy_test.cpp expects, from the NumPy and SciPy code here.

set(BK_ORACLE_PYTHON "" CACHE FILEPATH "The Python that makes the tests' expected values")
set(BK_ORACLE_FILE "" CACHE FILEPATH "Those values, if they were made on another machine")

block()
  set(expected "${CMAKE_CURRENT_BINARY_DIR}/expected.npz")
  # A Python that is named is not probed, so that the build fails if it cannot make the values.
  set(python "${BK_ORACLE_PYTHON}")
  if(NOT python AND NOT BK_ORACLE_FILE)
    find_program(python_on_path python3 NO_CACHE)
    set(probe "import numpy, scipy; assert numpy.lib.NumpyVersion(numpy.__version__) >= '2.1.0'")
    foreach(candidate ${Python_EXECUTABLE} ${python_on_path})
      execute_process(COMMAND "${candidate}" -B -c "${probe}"
                      RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
      if(status EQUAL 0)
        set(python "${candidate}")
        break()
      endif()
    endforeach()
  endif()

  if(python)
    file(GLOB scripts CONFIGURE_DEPENDS "${CMAKE_CURRENT_LIST_DIR}/*.py")
    add_custom_command(OUTPUT "${expected}" VERBATIM
      COMMAND "${python}" -B "${CMAKE_CURRENT_LIST_DIR}/make_expected.py" "${expected}"
      DEPENDS ${scripts} python/requirements.txt)
    add_custom_target(bk_oracle DEPENDS "${expected}")
    add_dependencies(bk_tests bk_oracle)
  elseif(BK_ORACLE_FILE)
    configure_file("${BK_ORACLE_FILE}" "${expected}" COPYONLY)
  else()
    file(REMOVE "${expected}")
    set(expected "")
  endif()
  set_source_files_properties(conformance/numpy_test.cpp PROPERTIES
    COMPILE_DEFINITIONS "BK_EXPECTED_FILE=\"${expected}\"")
endblock()
