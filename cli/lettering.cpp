#include "lettering.hpp"

#include <ft2build.h>
#include FT_FREETYPE_H

#include <algorithm>

#include "bk/error.hpp"
#include "installation.hpp"

namespace bk::cli {
namespace {

/// The font's one face, at the size of all lettering. It stays open until the program ends.
FT_Face open_face() {
  static FT_Library library = nullptr;
  const std::filesystem::path file = beside_library("bk_labels.ttf");
  FT_Face face = nullptr;
  if (FT_Init_FreeType(&library) != 0 || FT_New_Face(library, file.c_str(), 0, &face) != 0 ||
      FT_Set_Pixel_Sizes(face, 0, 14) != 0)
    throw FileError("cannot read " + file.string() + ", the font of the pictures' labels");
  return face;
}

}  // namespace

Lettering letter(std::string_view text) {
  static FT_Face face = open_face();
  const FT_GlyphSlotRec& glyph = *face->glyph;
  const auto load = [&](char character) {
    if (FT_Load_Char(face, static_cast<unsigned char>(character), FT_LOAD_RENDER) != 0)
      throw FileError("cannot draw text in the font of the pictures' labels");
  };
  // FreeType's lengths are in 64ths of a pixel.
  const int baseline = face->size->metrics.ascender / 64;
  Lettering line{0, static_cast<int>(baseline - face->size->metrics.descender / 64), {}};
  for (const char character : text) {
    load(character);
    line.width += glyph.advance.x / 64;
  }
  line.ink.resize(static_cast<std::size_t>(line.width) * line.height);
  int pen = 0;
  for (const char character : text) {
    load(character);
    for (int row = 0; row < static_cast<int>(glyph.bitmap.rows); ++row) {
      for (int column = 0; column < static_cast<int>(glyph.bitmap.width); ++column) {
        const int x = pen + glyph.bitmap_left + column, y = baseline - glyph.bitmap_top + row;
        if (x < 0 || x >= line.width || y < 0 || y >= line.height) continue;
        std::uint8_t& ink = line.ink[y * line.width + x];
        ink = std::max(ink, glyph.bitmap.buffer[row * glyph.bitmap.pitch + column]);
      }
    }
    pen += glyph.advance.x / 64;
  }
  return line;
}

Lettering turned(const Lettering& line) {
  Lettering result{line.height, line.width, line.ink};
  for (int y = 0; y < result.height; ++y) {
    for (int x = 0; x < result.width; ++x)
      result.ink[y * result.width + x] = line.ink[x * line.width + line.width - 1 - y];
  }
  return result;
}

}  // namespace bk::cli
