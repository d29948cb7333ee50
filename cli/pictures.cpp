#include "pictures.hpp"

#include <gif_lib.h>
#include <png.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <optional>
#include <ostream>
#include <utility>

#include "bk/bk.hpp"

namespace bk::cli {
namespace {

std::uint8_t encode_srgb(double linear) {
  const double level = std::clamp(linear, 0.0, 1.0);
  return static_cast<std::uint8_t>(std::lround(
      255 * (level <= 0.0031308 ? 12.92 * level : 1.055 * std::pow(level, 1 / 2.4) - 0.055)));
}

/// Perceived lightness falls evenly from the middle, and alike on both sides, so equal magnitudes
/// look equally strong.
Palette diverging_palette() {
  Palette palette{};
  for (int i = 0; i < colour_count; ++i) {
    const double value = 2.0 * i / (colour_count - 1) - 1;
    const double chroma = 0.15 * std::sin(2 * std::abs(value));
    const double hue = value < 0 ? 4.52 : 0.49;
    palette[i] =
        from_oklab(0.98 - 0.6 * std::abs(value), chroma * std::cos(hue), chroma * std::sin(hue));
  }
  return palette;
}

Picture field_picture(const Tensor& field, double limit) {
  return {field.shape(1), field.shape(0),
          astype((field / limit + 1) * (colour_count / 2), uint8).to_vector<std::uint8_t>()};
}

void check_size(const std::filesystem::path& path, const Shape& shape, std::int64_t most) {
  if (std::max(shape[0], shape[1]) <= most) return;
  throw FileError("cannot write " + path.string() + ": the format takes at most " +
                  std::to_string(most) + " pixels a side");
}

/// Encodes into memory, since exceptions from a stream may not pass through giflib.
class GifEncoder {
 public:
  GifEncoder(int width, int height, const Palette& palette)
      : width_(width), height_(height), gif_(EGifOpen(this, append, nullptr), close) {
    if (!gif_) throw std::bad_alloc();
    std::array<GifColorType, colour_count> table{};
    std::ranges::transform(palette, table.begin(), [](Colour c) {
      return GifColorType{c.red, c.green, c.blue};
    });
    const ColorMapObject colours{colour_count, 8, false, table.data()};
    EGifSetGifVersion(gif_.get(), true);
    check(EGifPutScreenDesc(gif_.get(), width, height, 8, 0, &colours));
    constexpr std::array<GifByteType, 3> loop_for_ever{1, 0, 0};
    check(EGifPutExtensionLeader(gif_.get(), APPLICATION_EXT_FUNC_CODE));
    check(EGifPutExtensionBlock(gif_.get(), 11, "NETSCAPE2.0"));
    check(EGifPutExtensionBlock(gif_.get(), loop_for_ever.size(), loop_for_ever.data()));
    check(EGifPutExtensionTrailer(gif_.get()));
  }

  void add(std::vector<std::uint8_t> pixels, int hundredths) {
    const GraphicsControlBlock control{DISPOSE_DO_NOT, false, hundredths, NO_TRANSPARENT_COLOR};
    std::array<GifByteType, 4> extension{};
    EGifGCBToExtension(&control, extension.data());
    check(EGifPutExtension(gif_.get(), GRAPHICS_EXT_FUNC_CODE, extension.size(), extension.data()));
    check(EGifPutImageDesc(gif_.get(), 0, 0, width_, height_, false, nullptr));
    for (std::ptrdiff_t row = 0; row < height_; ++row)
      check(EGifPutLine(gif_.get(), pixels.data() + row * width_, width_));
  }

  void finish() { gif_.reset(); }
  std::string take_bytes() { return std::exchange(bytes_, {}); }

 private:
  static int append(GifFileType* gif, const GifByteType* data, int size) {
    static_cast<GifEncoder*>(gif->UserData)
        ->bytes_.append(reinterpret_cast<const char*>(data), static_cast<std::size_t>(size));
    return size;
  }
  static void close(GifFileType* gif) { EGifCloseFile(gif, nullptr); }

  void check(int status) const {
    if (status != GIF_OK)
      throw FileError(std::string("cannot encode the GIF: ") + GifErrorString(gif_->Error));
  }

  int width_;
  int height_;
  std::string bytes_;
  std::unique_ptr<GifFileType, void (*)(GifFileType*)> gif_;
};

}  // namespace

// The matrices are those of B. Ottosson's Oklab.
Colour from_oklab(double lightness, double a, double b) {
  const double l = std::pow(lightness + 0.3963377774 * a + 0.2158037573 * b, 3);
  const double m = std::pow(lightness - 0.1055613458 * a - 0.0638541728 * b, 3);
  const double s = std::pow(lightness - 0.0894841775 * a - 1.2914855480 * b, 3);
  return {encode_srgb(4.0767416621 * l - 3.3077115913 * m + 0.2309699292 * s),
          encode_srgb(-1.2684380046 * l + 2.6097574011 * m - 0.3413193965 * s),
          encode_srgb(-0.0041960863 * l - 0.7034186147 * m + 1.7076147010 * s)};
}

void save_png(const std::filesystem::path& path, const Picture& picture, const Palette& palette) {
  check_size(path, {picture.height, picture.width}, PNG_USER_WIDTH_MAX);
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = static_cast<png_uint_32>(picture.width);
  image.height = static_cast<png_uint_32>(picture.height);
  image.format = PNG_FORMAT_RGB_COLORMAP;
  image.colormap_entries = colour_count;

  std::string bytes(PNG_IMAGE_PNG_SIZE_MAX(image), '\0');
  png_alloc_size_t size = bytes.size();
  if (png_image_write_to_memory(&image, bytes.data(), &size, 0, picture.pixels.data(), 0,
                                palette.data()) == 0) {
    throw FileError("cannot write " + path.string() + ": " + image.message);
  }
  write_atomically(path,
                   [&](std::ostream& stream) { stream << std::string_view(bytes.data(), size); });
}

void save_gif(const std::filesystem::path& path, const Animation& animation,
              const Palette& palette) {
  write_atomically(path, [&](std::ostream& stream) {
    std::optional<GifEncoder> encoder;
    for (std::int64_t number = 0; number < animation.count; ++number) {
      Picture picture = animation.frame(number);
      check_size(path, {picture.height, picture.width}, UINT16_MAX);
      if (!encoder) encoder.emplace(picture.width, picture.height, palette);
      encoder->add(std::move(picture.pixels), animation.hundredths);
      stream << encoder->take_bytes();
    }
    encoder->finish();
    stream << encoder->take_bytes();
  });
}

void save_png(const std::filesystem::path& path, const Tensor& field, double limit) {
  save_png(path, field_picture(field, limit), diverging_palette());
}

void save_gif(const std::filesystem::path& path, const Shape& shape, double limit,
              std::int64_t count, const std::function<Tensor(std::int64_t)>& frame) {
  check_size(path, shape, UINT16_MAX);
  save_gif(path, {count, [&](std::int64_t number) { return field_picture(frame(number), limit); }},
           diverging_palette());
}

}  // namespace bk::cli
