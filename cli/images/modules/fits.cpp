// FITS images. cfitsio sees only memory, and never a name: it would take brackets for a filter, a
// leading "!" for leave to overwrite, and a URL for something to fetch.

#include <fitsio.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <numeric>
#include <optional>
#include <ostream>

#include "bk/io.hpp"
#include "entries.hpp"
#include "file_bytes.hpp"

namespace bk::cli {
namespace {

constexpr std::size_t block_bytes = 2880;
constexpr int max_axes = 6;  ///< cfitsio's limit for a compressed image.

/// Calls one of cfitsio's functions, all of which end with a status. Gives false for `tolerated`.
template <int tolerated = 0, class Function, class... Arguments>
bool call(Function function, Arguments... arguments) {
  int status = 0;
  function(arguments..., &status);
  if (status == 0 || status == tolerated) return status == 0;
  std::array<char, FLEN_STATUS> text{};
  fits_get_errstatus(status, text.data());
  throw FileError(fmt::format("cfitsio finds a fault: {}", text.data()));
}

struct CloseFits {
  void operator()(fitsfile* file) const {
    int ignored = 0;
    fits_close_file(file, &ignored);
  }
};
using FitsFile = std::unique_ptr<fitsfile, CloseFits>;

std::optional<int> whole_number(std::string_view text) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() && number >= 0 && number < INT_MAX
             ? std::optional(number)
             : std::nullopt;
}

/// Of the current HDU, the width first. There are none if it is a table, empty or one line.
std::vector<long> image_axes(fitsfile* file) {
  int kind = 0, count = 0;
  call(fits_get_hdu_type, file, &kind);
  if (kind != IMAGE_HDU) return {};
  call(fits_get_img_dim, file, &count);
  if (count < 2) return {};
  std::vector<long> axes(count);
  call(fits_get_img_size, file, count, axes.data());
  return std::ranges::min(axes) > 0 ? axes : std::vector<long>();
}

void move_to_first_image(fitsfile* file) {
  while (image_axes(file).empty()) {
    if (!call<END_OF_FILE>(fits_movrel_hdu, file, 1, nullptr))
      throw FileError(
          "none of its HDUs has an image of two or more axes. It may hold only tables, as a "
          "HEALPix map does, or be cut short");
  }
}

/// `hdu` is a number from 0, NAME, or NAME,VERSION.
void move_to(fitsfile* file, const std::string& hdu) {
  bool found = false;
  if (const auto number = whole_number(hdu)) {
    found = call<END_OF_FILE>(fits_movabs_hdu, file, *number + 1, nullptr);
  } else {
    const std::size_t comma = hdu.rfind(',');
    const auto version = comma == hdu.npos ? std::nullopt : whole_number(hdu.substr(comma + 1));
    std::string name = version ? hdu.substr(0, comma) : hdu;
    found = name.size() < FLEN_VALUE &&
            call<BAD_HDU_NUM>(fits_movnam_hdu, file, ANY_HDU, name.data(), version.value_or(0));
  }
  if (!found) throw FileError(fmt::format("it has no HDU \"{}\"", hdu));
  if (image_axes(file).empty())
    throw FileError(fmt::format("its HDU \"{}\" has no image of two or more axes", hdu));
}

/// Where the current HDU's data end, before their padding. A compressed image is stored as a table,
/// so this reads the cards themselves.
double end_of_data(fitsfile* file) {
  const auto card = [&](const std::string& name) {
    double value = 0;
    call<KEY_NO_EXIST>(fits_read_key_dbl, file, name.c_str(), &value, nullptr);
    return value;
  };
  double elements = 1;
  for (int axis = static_cast<int>(card("NAXIS")); axis > 0; --axis)
    elements *= card(fmt::format("NAXIS{}", axis));
  LONGLONG start = 0;
  call(fits_get_hduaddrll, file, nullptr, &start, nullptr);
  return static_cast<double>(start) + std::abs(card("BITPIX")) / 8 * (elements + card("PCOUNT"));
}

bool starts_with_any(const std::string& card, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](auto start) { return card.starts_with(start); });
}

/// Whether it stays true of other pixels on the same grid, in a file of their own.
bool outlives_the_pixels(std::string card) {
  const std::array kinds{TYP_UNIT_KEY, TYP_WCS_KEY, TYP_REFSYS_KEY, TYP_COMM_KEY, TYP_USER_KEY};
  return std::ranges::count(kinds, fits_get_keyclass(card.data())) > 0 &&
         !starts_with_any(card, {"DATE    ", "INHERIT ", "NEXTEND ", "ZHECKSUM", "ZDATASUM"});
}

std::vector<std::string> lasting_cards(fitsfile* file) {
  int count = 0;
  call(fits_get_hdrspace, file, &count, nullptr);
  std::vector<std::string> cards;
  bool keeps = false, has_lookup = false;
  for (int number = 1; number <= count; ++number) {
    std::array<char, FLEN_CARD> text{};
    call(fits_read_record, file, number, text.data());
    const std::string card = text.data();
    if (!card.starts_with("CONTINUE")) keeps = outlives_the_pixels(card);
    if (keeps) cards.push_back(card);
    has_lookup |= starts_with_any(card, {"CPDIS", "D2IMDIS"}) &&
                  (card.find("Lookup") != card.npos || card.find("LOOKUP") != card.npos);
  }
  // Tables of distortion lie in other HDUs, without which readers refuse all of the coordinates.
  std::erase_if(cards, [&](const std::string& card) {
    return has_lookup && starts_with_any(card, {"CPDIS", "CPERR", "DP1 ", "DP2 ", "D2IM"});
  });
  return cards;
}

/// astropy writes two kinds of compressed image whose bits cfitsio takes for those of another type.
void check_compression(fitsfile* file, int type) {
  std::array<char, FLEN_VALUE> method{};
  call(fits_read_key_str, file, "ZCMPTYPE", method.data(), nullptr);
  std::string scale = "ZSCALE";
  int column = 0;
  double value = 0;
  const bool is_quantised =
      call<COL_NOT_FOUND>(fits_get_colnum, file, CASEINSEN, scale.data(), &column) ||
      call<KEY_NO_EXIST>(fits_read_key_dbl, file, scale.c_str(), &value, nullptr);
  const bool is_float = type == FLOAT_IMG || type == DOUBLE_IMG;
  if (type == LONGLONG_IMG ||
      (is_float && !is_quantised && !std::string_view(method.data()).starts_with("GZIP")))
    throw FileError(fmt::format("cfitsio cannot read {} compressed by {}. Save it uncompressed",
                                is_float ? "unquantised floats" : "64-bit integers",
                                method.data()));
}

/// With BSCALE and BZERO applied, and NaN for each pixel that is marked as undefined.
Tensor read_pixels(fitsfile* file, std::vector<long> axes, const Shape& shape, Device& device) {
  int type = 0, status = 0;
  call(fits_get_img_type, file, &type);
  const bool is_compressed = fits_is_compressed_image(file, &status) != 0;
  if (is_compressed) check_compression(file, type);
  std::vector<double> pixels(std::reduce(axes.begin(), axes.end(), 1L, std::multiplies()));
  std::vector<long> ones(axes.size(), 1);
  double blank = NAN;
  int any_blank = 0;
  // fits_read_img takes no compressed image of over three axes.
  call(fits_read_subset, file, TDOUBLE, ones.data(), axes.data(), ones.data(), &blank,
       pixels.data(), &any_blank);
  const Tensor values = asarray(pixels, shape, device);
  // Compression quantises floats, which cfitsio has restored with more digits than they had.
  return is_compressed && type == FLOAT_IMG ? astype(astype(values, float32), float64) : values;
}

Image read_fits(const ImageFile& source, Device& device) {
  const FileBytes contents(source.path, block_bytes);
  const std::string_view bytes = contents.view();
  if (!bytes.starts_with("SIMPLE  =")) throw FileError("it is not a FITS file");
  // cfitsio reads whole blocks, and some programs do not fill the last.
  std::size_t size = (bytes.size() + block_bytes - 1) / block_bytes * block_bytes;
  void* memory = const_cast<char*>(bytes.data());
  fitsfile* file = nullptr;
  call(fits_open_memfile, &file, "image", READONLY, &memory, &size, 0, nullptr);
  const FitsFile owner(file);
  source.hdu.empty() ? move_to_first_image(file) : move_to(file, source.hdu);

  const std::vector<long> axes = image_axes(file);
  if (axes.size() > max_axes)
    throw FileError(fmt::format("its image has more than the limit of {} axes", max_axes));
  const std::int64_t width = axes[0], height = axes[1];
  if (std::count_if(axes.begin() + 2, axes.end(), [](long n) { return n > 1; }) > 1)
    throw FileError("its image has more than three axes that are longer than 1");
  const std::int64_t planes = axes.size() > 2 ? *std::max_element(axes.begin() + 2, axes.end()) : 1;
  check_pixels(static_cast<double>(planes), height, width);
  if (end_of_data(file) > static_cast<double>(bytes.size()))
    throw FileError("the file ends before the image does");

  const Shape shape = planes > 1 ? Shape{planes, height, width} : Shape{height, width};
  return {read_pixels(file, axes, shape, device),
          0,
          {static_cast<int>(axes.size()), lasting_cards(file)}};
}

void write_fits(const std::filesystem::path& path, const Image& image) {
  struct Memory {
    ~Memory() { std::free(start); }
    void* start = nullptr;
    std::size_t size = 0;
  } memory;
  fitsfile* file = nullptr;
  call(fits_create_memfile, &file, &memory.start, &memory.size, 0, std::realloc);
  FitsFile owner(file);
  std::vector<LONGLONG> axes{image.values.shape(1), image.values.shape(0)};
  axes.resize(image.header.axes, 1);
  call(fits_create_imgll, file, DOUBLE_IMG, image.header.axes, axes.data());
  // A card whose name breaks the standard is left out.
  for (const std::string& card : image.header.cards)
    call<BAD_KEYCHAR>(fits_write_record, file, card.c_str());
  std::vector<double> pixels = image.values.to_vector<double>();
  call(fits_write_img, file, TDOUBLE, 1, std::ssize(pixels), pixels.data());
  LONGLONG end = 0;
  call(fits_get_hduaddrll, file, nullptr, nullptr, &end);
  call(fits_close_file, owner.release());
  write_atomically(path, [&](std::ostream& stream) {
    stream.write(static_cast<const char*>(memory.start), end);
  });
}

}  // namespace
}  // namespace bk::cli

bk::cli::ImageReader* const bk_read_image = bk::cli::read_fits;
bk::cli::ImageWriter* const bk_write_image = bk::cli::write_fits;
