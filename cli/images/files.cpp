#include "files.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "bk/bk.hpp"
#include "installation.hpp"
#include "outputs.hpp"
#include "png.hpp"
#include "values.hpp"

namespace bk::cli {
namespace {

/// A format whose code is in modules/, and is loaded only when it is needed: the three libraries
/// bring some forty others, which would slow the start of every command.
struct ImageModule {
  const char* format;
  const char* library;
  const char* file;

  template <class Function>
  Function* entry(const char* name) const {
    void* module = dlopen(beside_library(file).c_str(), RTLD_NOW | RTLD_LOCAL);
    void* found = module != nullptr ? dlsym(module, name) : nullptr;
    if (found == nullptr)
      throw UnsupportedError(fmt::format("{0} files need a build with {1} and BK_BUILD_{0}=ON: {2}",
                                         format, library, dlerror()));
    return *static_cast<Function* const*>(found);
  }
  ImageReader* reader() const { return entry<ImageReader>("bk_read_image"); }
  ImageWriter* writer() const { return entry<ImageWriter>("bk_write_image"); }
};

constexpr ImageModule fits_module{"FITS", "cfitsio", "libbk_fits.so"},
    jpeg_module{"JPEG", "libjpeg", "libbk_jpeg.so"},
    tiff_module{"TIFF", "libtiff", "libbk_tiff.so"};

bool is_plain_fits(const std::filesystem::path& path) {
  const std::string extension = extension_of(path);
  return extension == ".fits" || extension == ".fit" || extension == ".fts";
}

bool is_fits(const std::filesystem::path& path) {
  return extension_of(path) == ".fz" ||
         is_plain_fits(extension_of(path) == ".gz" ? path.stem() : path);
}

ImageReader* reader_of(const std::filesystem::path& path) {
  const std::string extension = extension_of(path);
  if (extension == ".png") return read_png;
  if (extension == ".jpg" || extension == ".jpeg") return jpeg_module.reader();
  if (extension == ".tif" || extension == ".tiff") return tiff_module.reader();
  if (is_fits(path)) return fits_module.reader();
  throw UsageError(fmt::format(
      "\"{}\" does not end in .png, .npy, .jpg, .jpeg, .tif, .tiff, .fits, .fit, .fts, .fits.gz or "
      ".fz{}",
      path.string(), extension.ends_with(']') ? ". Choose an extension with --hdu" : ""));
}

Image load_npy_image(const std::filesystem::path& path, Device& device) {
  const Tensor values = load_npy(path, device);
  if (is_complex(values.dtype()) || values.size() == 0 || values.ndim() < 2 || values.ndim() > 3)
    throw FileError(fmt::format("{}: a real [H, W] or [N, H, W] is needed, not {}", path.string(),
                                describe(values)));
  return {astype(values, float64)};
}

}  // namespace

Image load_image(const ImageFile& file, Device& device) {
  const std::filesystem::path& path = file.path;
  if (!file.hdu.empty() && !is_fits(path))
    throw UsageError(fmt::format("\"{}\" has no HDUs: only a FITS file does", path.string()));
  if (extension_of(path) == ".npy") return load_npy_image(path, device);
  try {
    ImageReader* read = reader_of(path);
    if (access(path.c_str(), R_OK) != 0)
      throw FileError(fmt::format("cannot read it: {}", std::strerror(errno)));
    if (std::filesystem::is_directory(path)) throw FileError("it is a folder");
    return read(file, device);
  } catch (const Error& error) {
    throw FileError(fmt::format("{}: {}", path.string(), error.what()));
  }
}

void check_image_output(std::string_view option, const std::filesystem::path& path) {
  check_extension(option, path, {".png", ".npy", ".fits", ".fit", ".fts"});
  if (is_plain_fits(path)) fits_module.writer();
}

void save_image(const std::filesystem::path& path, const Tensor& values, const Image& original) {
  if (extension_of(path) == ".npy") return save_npy(path, values);
  if (is_plain_fits(path)) return fits_module.writer()(path, {values, 0, original.header});
  if (original.bits != 0) return write_png(path, {values, original.bits});
  const Tensor least = min(original.values);
  write_png(path, {(values - least) / (max(original.values) - least), 16});
}

}  // namespace bk::cli
