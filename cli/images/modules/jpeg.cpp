// JPEG pictures.

#include <array>
#include <cerrno>
#include <csetjmp>
#include <cstdio>
#include <cstring>
#include <memory>

// Each of these needs what comes before it.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "entries.hpp"

namespace bk::cli {
namespace {

/// One reading of a file.
class Decoder {
 public:
  Decoder() {
    jpeg.err = jpeg_std_error(&errors_);
    jpeg.client_data = this;
    errors_.error_exit = fail;
    errors_.emit_message = [](j_common_ptr from, int level) {
      if (level < 0 && !is_harmless(from->err->msg_code)) fail(from);
    };
  }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder() { jpeg_destroy_decompress(&jpeg); }

  /// libjpeg fails by a long jump, so `calls` must own nothing.
  template <class Calls>
  void guarded(Calls calls) {
    if (setjmp(on_failure_) != 0)
      throw FileError(errors_.msg_code == JWRN_JPEG_EOF ? "the file ends before the picture does"
                                                        : problem_.data());
    calls();
  }

  jpeg_decompress_struct jpeg{};

 private:
  /// libjpeg only warns of data that are missing or damaged, and makes pixels up. These warnings
  /// are of what cameras write in whole pictures.
  static bool is_harmless(int warning) {
    return warning == JWRN_EXTRANEOUS_DATA || warning == JWRN_JFIF_MAJOR ||
           warning == JWRN_NOT_SEQUENTIAL || warning == JWRN_ADOBE_XFORM;
  }

  [[noreturn]] static void fail(j_common_ptr from) {
    auto& self = *static_cast<Decoder*>(from->client_data);
    from->err->format_message(from, self.problem_.data());
    std::longjmp(self.on_failure_, 1);
  }

  jpeg_error_mgr errors_{};
  std::jmp_buf on_failure_{};
  std::array<char, JMSG_LENGTH_MAX> problem_{};
};

Image read_jpeg(const ImageFile& source, Device& device) {
  const std::unique_ptr<std::FILE, void (*)(std::FILE*)> file(
      std::fopen(source.path.c_str(), "rb"), [](std::FILE* open) { std::fclose(open); });
  if (!file) throw FileError(fmt::format("cannot read it: {}", std::strerror(errno)));
  Decoder decoder;
  jpeg_decompress_struct& jpeg = decoder.jpeg;
  decoder.guarded([&] {
    jpeg_create_decompress(&jpeg);
    jpeg_stdio_src(&jpeg, file.get());
    jpeg_read_header(&jpeg, TRUE);
  });
  if (jpeg.out_color_space != JCS_GRAYSCALE && jpeg.out_color_space != JCS_RGB)
    throw FileError("it is neither grey nor RGB, but CMYK or the like. Convert it to one of those");
  const std::int64_t height = jpeg.image_height, width = jpeg.image_width,
                     channels = jpeg.num_components;
  check_pixels(1, height, width);
  std::vector<JSAMPLE> samples(height * width * channels);
  decoder.guarded([&] {
    jpeg_start_decompress(&jpeg);
    for (std::int64_t row = 0; row < height; ++row) {
      JSAMPROW start = &samples[row * width * channels];
      jpeg_read_scanlines(&jpeg, &start, 1);
    }
  });
  return {luminance(asarray(samples, {height, width, channels}, device), MAXJSAMPLE), 8};
}

}  // namespace
}  // namespace bk::cli

bk::cli::ImageReader* const bk_read_image = bk::cli::read_jpeg;
