// TIFF images. libtiff's own conversion to RGBA keeps only 8 bits, so this takes the samples as
// they are stored.

#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <span>

#include "bk/ops/index.hpp"
#include "bk/ops/rearrange.hpp"
#include "bk/ops/shape.hpp"
#include "entries.hpp"

namespace bk::cli {
namespace {

/// libtiff's first complaint since it was last cleared.
thread_local std::string complaint;

void note_error(const char* /*module*/, const char* format, va_list arguments) {
  std::array<char, 256> text{};
  std::vsnprintf(text.data(), text.size(), format, arguments);
  if (complaint.empty()) complaint = text.data();
}

/// Most warnings are of private tags. But these decoders only warn when they make pixels up.
void note_warning(const char* module, const char* format, va_list arguments) {
  const std::string_view from = module != nullptr ? module : "";
  if (from == "JPEGLib" || from.starts_with("Fax")) note_error(module, format, arguments);
}

[[noreturn]] void fail_as_damaged() {
  throw FileError("it is damaged, cut short or of a kind that libtiff cannot read: " + complaint);
}

template <class Value>
Value tag_of(TIFF* tiff, std::uint32_t tag, Value absent = {}) {
  TIFFGetFieldDefaulted(tiff, tag, &absent);
  return absent;
}

/// The current page, by its tags.
struct Page {
  explicit Page(TIFF* file)
      : tiff(file),
        height(tag_of<std::uint32_t>(tiff, TIFFTAG_IMAGELENGTH)),
        width(tag_of<std::uint32_t>(tiff, TIFFTAG_IMAGEWIDTH)),
        samples(tag_of<std::uint16_t>(tiff, TIFFTAG_SAMPLESPERPIXEL)),
        bits(tag_of<std::uint16_t>(tiff, TIFFTAG_BITSPERSAMPLE)),
        format(tag_of<std::uint16_t>(tiff, TIFFTAG_SAMPLEFORMAT)),
        photometric(tag_of<std::uint16_t>(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK)) {
    if (photometric == PHOTOMETRIC_YCBCR &&
        tag_of<std::uint16_t>(tiff, TIFFTAG_COMPRESSION) == COMPRESSION_JPEG &&
        TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB) != 0)
      photometric = PHOTOMETRIC_RGB;
    if (!is_grey() && !(photometric == PHOTOMETRIC_RGB && samples >= 3) &&
        !(photometric == PHOTOMETRIC_PALETTE && has_levels()))
      throw FileError(fmt::format(
          "it is not grey, RGB or of a palette, but CMYK or the like (photometric {}). Convert it",
          photometric));
  }

  bool is_grey() const {
    return photometric == PHOTOMETRIC_MINISBLACK || photometric == PHOTOMETRIC_MINISWHITE;
  }
  /// Whether its samples go from black to white, and are not measurements.
  bool has_levels() const { return format == SAMPLEFORMAT_UINT && bits <= 16; }
  bool is_packed() const { return has_levels() && bits % 8 != 0; }

  DType dtype() const {
    if (is_packed()) return uint16;
    const auto of_size = [&](std::initializer_list<DType> dtypes) {
      for (const DType dtype : dtypes) {
        if (static_cast<int>(8 * itemsize(dtype)) == bits) return dtype;
      }
      throw FileError(fmt::format("its samples of {} bits cannot be read", bits));
    };
    if (format == SAMPLEFORMAT_UINT) return of_size({uint8, uint16, uint32, uint64});
    if (format == SAMPLEFORMAT_INT) return of_size({int8, int16, int32, int64});
    if (format == SAMPLEFORMAT_IEEEFP) return of_size({float16, float32, float64});
    throw FileError("its samples are complex or of no stated type, and must be real");
  }

  /// The samples that are each an image: a microscope's channels, but not alpha.
  std::vector<std::int64_t> channels() const {
    std::vector<std::int64_t> kept{0};
    std::uint16_t extra_count = 0, *extras = nullptr;
    TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &extra_count, &extras);
    for (std::int64_t sample = 1; is_grey() && sample < samples; ++sample) {
      const std::int64_t extra = sample - (samples - extra_count);
      if (extra < 0 || extras[extra] == EXTRASAMPLE_UNSPECIFIED) kept.push_back(sample);
    }
    return kept;
  }

  TIFF* tiff;
  std::int64_t height, width, samples;
  int bits, format, photometric;
};

/// Sample `number` of a row whose samples have `bits` each, the highest bit first.
std::uint16_t unpacked(const std::uint8_t* row, std::int64_t number, int bits) {
  unsigned value = 0;
  for (std::int64_t bit = number * bits; bit < (number + 1) * bits; ++bit)
    value = value << 1 | (row[bit / 8] >> (7 - bit % 8) & 1);
  return static_cast<std::uint16_t>(value);
}

/// As [H, W, samples]. A strip is taken as a tile that is as wide as the page.
Tensor read_samples(const Page& page, Device& device) {
  TIFF* tiff = page.tiff;
  const bool tiled = TIFFIsTiled(tiff) != 0;
  const std::int64_t tile_width =
                         tiled ? tag_of<std::uint32_t>(tiff, TIFFTAG_TILEWIDTH) : page.width,
                     tile_height = tiled ? tag_of<std::uint32_t>(tiff, TIFFTAG_TILELENGTH)
                                         : std::min<std::int64_t>(
                                               tag_of<std::uint32_t>(tiff, TIFFTAG_ROWSPERSTRIP),
                                               page.height);
  const std::int64_t planes =
                         tag_of<std::uint16_t>(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE
                             ? page.samples
                             : 1,
                     together = page.samples / planes;
  // Samples that are not used are read too, and RGB with alpha has four.
  check_pixels(std::ceil(page.samples / 4.0), std::max(page.height, tile_height),
               std::max(page.width, tile_width));
  const auto size = static_cast<std::int64_t>(itemsize(page.dtype()));
  const std::int64_t row_bytes = (tile_width * together * page.bits + 7) / 8,
                     total = page.samples * page.height * page.width * size;
  const auto tile = std::make_unique_for_overwrite<std::uint8_t[]>(tile_height * row_bytes);
  const auto whole = std::make_unique_for_overwrite<std::byte[]>(total);

  const auto read_tile = [&](std::int64_t plane, std::int64_t top, std::int64_t left) {
    const std::int64_t rows = std::min(tile_height, page.height - top),
                       count = std::min(tile_width, page.width - left) * together,
                       wanted = (tiled ? tile_height : rows) * row_bytes;
    complaint.clear();
    const tmsize_t found =
        tiled ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, left, top, 0, plane), tile.get(),
                                    wanted)
              : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, top, plane), tile.get(), wanted);
    if (found != wanted || !complaint.empty()) fail_as_damaged();
    for (std::int64_t row = 0; row < rows; ++row) {
      const std::uint8_t* from = &tile[row * row_bytes];
      std::byte* to =
          &whole[((plane * page.height + top + row) * page.width + left) * together * size];
      if (!page.is_packed()) std::memcpy(to, from, count * size);
      for (std::int64_t i = 0; page.is_packed() && i < count; ++i) {
        const std::uint16_t level = unpacked(from, i, page.bits);
        std::memcpy(to + i * size, &level, sizeof level);
      }
    }
  };
  for (std::int64_t plane = 0; plane < planes; ++plane) {
    for (std::int64_t top = 0; top < page.height; top += tile_height) {
      for (std::int64_t left = 0; left < page.width; left += tile_width)
        read_tile(plane, top, left);
    }
  }
  const Tensor stored =
      from_bytes(std::span(whole.get(), total), {planes, page.height, page.width, together},
                 page.dtype(), device);
  return reshape(moveaxis(stored, 0, 2), {page.height, page.width, page.samples});
}

/// The luminance of each entry of the palette.
Tensor palette_of(const Page& page, Device& device) {
  std::uint16_t *red = nullptr, *green = nullptr, *blue = nullptr;
  if (TIFFGetField(page.tiff, TIFFTAG_COLORMAP, &red, &green, &blue) == 0)
    throw FileError("its palette is missing");
  std::vector<std::uint16_t> levels;
  for (int i = 0; i < 1 << page.bits; ++i) levels.insert(levels.end(), {red[i], green[i], blue[i]});
  // Entries have 16 bits, but many programs put their 8 in one of the bytes and 0 in the other.
  unsigned used = 0;
  for (const std::uint16_t level : levels) used |= level;
  const double white = used <= 0xff ? 0xff : (used & 0xff) == 0 ? 0xff00 : 0xffff;
  return luminance(asarray(levels, {-1, 3}, device), white);
}

/// As [channels, H, W].
Tensor read_page(const Page& page, Device& device) {
  Tensor samples = read_samples(page, device);
  const double white = page.has_levels() ? (1 << page.bits) - 1 : 1;
  if (page.photometric == PHOTOMETRIC_RGB)
    return expand_dims(luminance(slice_axis(samples, 2, {0, 3}), white));
  samples = take(moveaxis(samples, 2, 0), asarray(page.channels(), device));
  if (page.photometric == PHOTOMETRIC_PALETTE)
    return take(palette_of(page, device), astype(samples, int32));
  samples = astype(samples, float64);
  const bool inverted = page.photometric == PHOTOMETRIC_MINISWHITE && page.has_levels();
  return (inverted ? white - samples : samples) / white;
}

/// Calls `visit` for each page, but not for thumbnails, smaller copies or transparency masks.
template <class Visit>
void for_each_page(TIFF* tiff, Visit visit) {
  if (TIFFSetDirectory(tiff, 0) == 0) fail_as_damaged();
  while (true) {
    if ((tag_of<std::uint32_t>(tiff, TIFFTAG_SUBFILETYPE) &
         (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) == 0) {
      if (tag_of<std::uint32_t>(tiff, TIFFTAG_IMAGEDEPTH, 1) > 1)
        throw FileError("it has a volume in one page. Save it with a page for each slice");
      visit(Page(tiff));
    }
    if (TIFFLastDirectory(tiff) != 0) return;
    complaint.clear();
    if (TIFFReadDirectory(tiff) == 0) fail_as_damaged();
  }
}

/// The number of images that ImageJ says the file has, or else 0. It gives a large stack only one
/// page, which is all that libtiff finds.
std::int64_t images_by_imagej(TIFF* tiff) {
  const std::string_view text = tag_of<const char*>(tiff, TIFFTAG_IMAGEDESCRIPTION, ""),
                         key = "\nimages=";
  const std::size_t place = text.find(key);
  if (!text.starts_with("ImageJ=") || place == text.npos) return 0;
  return std::strtoll(text.data() + place + key.size(), nullptr, 10);
}

Image read_tiff(const ImageFile& source, Device& device) {
  TIFFSetErrorHandler(note_error);
  TIFFSetWarningHandler(note_warning);
  complaint.clear();
  const std::unique_ptr<TIFF, void (*)(TIFF*)> file(TIFFOpen(source.path.c_str(), "rm"), TIFFClose);
  if (!file) fail_as_damaged();
  const std::int64_t stated = images_by_imagej(file.get());

  std::int64_t images = 0, height = 0, width = 0;
  int bits = 0;
  bool has_measurements = false;
  for_each_page(file.get(), [&](const Page& page) {
    if (images > 0 && (page.height != height || page.width != width))
      throw FileError(fmt::format("its pages differ in size: {} x {}, and {} x {}", width, height,
                                  page.width, page.height));
    images += std::ssize(page.channels());
    height = page.height;
    width = page.width;
    check_pixels(static_cast<double>(images), height, width);
    bits = std::max(bits, page.bits <= 8 ? 8 : 16);
    has_measurements |= !page.has_levels();
  });
  if (images == 0) throw FileError("it has only thumbnails or masks");
  if (images == 1 && stated > 1)
    throw FileError(fmt::format("it has one page for ImageJ's stack of {} images", stated));

  std::vector<Tensor> pages;
  for_each_page(file.get(), [&](const Page& page) { pages.push_back(read_page(page, device)); });
  return {images == 1 ? pages[0][0] : concat(pages), has_measurements ? 0 : bits};
}

}  // namespace
}  // namespace bk::cli

bk::cli::ImageReader* const bk_read_image = bk::cli::read_tiff;
