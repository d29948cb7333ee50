// libpng's simplified interface converts gamma, so this uses the full one.

#include "png.hpp"

#include <png.h>

#include <csetjmp>
#include <fstream>

#include "bk/bk.hpp"

namespace bk::cli {
namespace {

/// One reading or writing of a file.
class Codec {
 public:
  explicit Codec(bool writes) : writes_(writes) {
    const auto fail = [](png_structp from, const char* message) {
      *static_cast<std::string*>(png_get_error_ptr(from)) = message;
      png_longjmp(from, 1);
    };
    png = (writes ? png_create_write_struct : png_create_read_struct)(
        PNG_LIBPNG_VER_STRING, &problem_, fail, [](png_structp, const char*) {});
    header = png_create_info_struct(png);
    if (header == nullptr) throw std::bad_alloc();
  }
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  ~Codec() {
    writes_ ? png_destroy_write_struct(&png, &header)
            : png_destroy_read_struct(&png, &header, nullptr);
  }

  /// libpng fails by a long jump, so `calls` must own nothing.
  template <class Calls>
  void guarded(Calls calls) {
    if (setjmp(png_jmpbuf(png)) != 0) throw FileError(problem_);
    calls();
  }

  png_structp png;
  png_infop header;

 private:
  bool writes_;
  std::string problem_;
};

}  // namespace

Image read_png(const ImageFile& source, Device& device) {
  std::ifstream file(source.path, std::ios::binary);
  Codec codec(false);
  png_structp png = codec.png;
  int bits = 0, passes = 0;
  codec.guarded([&] {
    png_set_read_fn(png, &file, [](png_structp from, png_bytep bytes, std::size_t count) {
      if (!static_cast<std::ifstream*>(png_get_io_ptr(from))
               ->read(reinterpret_cast<char*>(bytes), static_cast<std::streamsize>(count)))
        png_error(from, "the file ends before the picture does");
    });
    png_read_info(png, codec.header);
    bits = png_get_bit_depth(png, codec.header) == 16 ? 16 : 8;
    png_set_expand_16(png);
    png_set_strip_alpha(png);
    png_set_swap(png);
    passes = png_set_interlace_handling(png);
    png_read_update_info(png, codec.header);
  });
  const std::int64_t height = png_get_image_height(png, codec.header),
                     width = png_get_image_width(png, codec.header),
                     channels = png_get_channels(png, codec.header);
  check_pixels(1, height, width);
  std::vector<std::uint16_t> samples(height * width * channels);
  codec.guarded([&] {
    for (std::int64_t row = 0; row < passes * height; ++row)
      png_read_row(png, reinterpret_cast<png_bytep>(&samples[row % height * width * channels]),
                   nullptr);
  });
  return {luminance(asarray(samples, {height, width, channels}, device), UINT16_MAX), bits};
}

void write_png(const std::filesystem::path& path, const Image& image) {
  const Tensor levels = astype(round(clip(image.values, 0, 1) * ((1 << image.bits) - 1)),
                               image.bits == 8 ? uint8 : uint16);
  const std::int64_t height = levels.shape(0), row_bytes = levels.shape(1) * image.bits / 8;
  std::vector<std::byte> bytes(height * row_bytes);
  levels.copy_bytes_to(bytes);
  write_atomically(path, [&](std::ostream& stream) {
    Codec codec(true);
    codec.guarded([&] {
      png_set_write_fn(
          codec.png, &stream,
          [](png_structp to, png_bytep data, std::size_t count) {
            static_cast<std::ostream*>(png_get_io_ptr(to))
                ->write(reinterpret_cast<char*>(data), static_cast<std::streamsize>(count));
          },
          [](png_structp) {});
      png_set_IHDR(codec.png, codec.header, levels.shape(1), height, image.bits,
                   PNG_COLOR_TYPE_GRAY, PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                   PNG_FILTER_TYPE_DEFAULT);
      png_write_info(codec.png, codec.header);
      png_set_swap(codec.png);
      for (std::int64_t row = 0; row < height; ++row)
        png_write_row(codec.png, reinterpret_cast<png_bytep>(&bytes[row * row_bytes]));
      png_write_end(codec.png, nullptr);
    });
  });
}

}  // namespace bk::cli
