# Prints each optional part: what it is built with, or why it is left out and what is lost.

# A part that is off only if its option says so. Its libraries are required, and not looked for then.
function(bk_report_choice part libraries loss)
  if(BK_BUILD_${part})
    message(STATUS "  ${part}: with ${libraries}")
  else()
    message(STATUS "  ${part}: left out, as BK_BUILD_${part} is off. ${loss}")
  endif()
endfunction()

# A part that is also off if its library is missing, as the variable `found` tells.
function(bk_report_part part library found details loss)
  if(${found})
    bk_report_choice(${part} "${details}" "${loss}")
  else()
    message(STATUS "  ${part}: left out, as ${library} was not found. ${loss}")
  endif()
endfunction()

block()
  message(STATUS "The optional parts of bktensor:")
  bk_report_choice(CPU "${BK_OPENBLAS_LIBRARY}, FFTW and OpenMP, for BK_CPU_ARCH=${BK_CPU_ARCH}"
                   "On the processor there is only the slow reference backend.")
  if(BK_BUILD_CPU)
    bk_report_part(LLVM "LLVM 19 or later" BK_LLVM_CONFIG "${BK_LLVM_CONFIG}"
                   "Compiled functions run on tiles, which are slower than native code.")
  endif()
  bk_report_part(CUDA "CUDA 12.1 or later" CUDAToolkit_FOUND "CUDA ${CUDAToolkit_VERSION}"
                 "There is no cuda backend.")
  bk_report_part(MPI MPI MPI_CXX_FOUND "${MPI_CXX_COMPILER}" "A program has one rank.")
  bk_report_part(MATIO libmatio BK_LIBRARY_matio "${BK_LIBRARY_matio}"
                 "MATLAB's .mat files cannot be read.")
  # The program, Python and the tests bring this one in, whatever its option says.
  if(TARGET bk_table)
    set(BK_BUILD_TABLE ON)
  endif()
  bk_report_choice(TABLE "libcsv, utf8proc and nlohmann-json"
                   "There is no bk::table or bk::formula.")
  bk_report_choice(PYTHON "nanobind and NumPy" "There is no Python package.")
  bk_report_choice(PROGRAM "CLI11, giflib, libpng, FreeType and ${BK_FONT}"
                   "There is no bk command.")
  if(BK_BUILD_PROGRAM)
    bk_report_part(FITS cfitsio BK_CFITSIO_INCLUDE "${BK_LIBRARY_cfitsio}"
                   "bk cannot read or write FITS images.")
    bk_report_part(JPEG libjpeg JPEG_FOUND "libjpeg ${JPEG_VERSION}" "bk cannot read JPEG images.")
    bk_report_part(TIFF libtiff TIFF_FOUND "libtiff ${TIFF_VERSION_STRING}"
                   "bk cannot read TIFF images.")
  endif()
endblock()
