#include <ostream>

#include "tests/support.hpp"

namespace bk::test {
namespace {

using namespace std::string_literals;

std::string little_endian(std::size_t value, int bytes) {
  std::string text;
  for (; bytes > 0; --bytes, value >>= 8) text += static_cast<char>(value & 255U);
  return text;
}

std::string npy(const std::string& descr, const std::string& shape, const std::string& payload,
                const std::string& fortran = "False", char version = 1) {
  const std::string header =
      "{'descr': " + descr + ", 'fortran_order': " + fortran + ", 'shape': " + shape + ", }\n";
  return "\x93NUMPY"s + version + '\0' + little_endian(header.size(), version == 1 ? 2 : 4) +
         header + payload;
}

class NumPyFiles : public testing::Test {
 protected:
  Tensor load(const std::string& bytes) const { return load_npy(folder.write("x.npy", bytes)); }
  static std::filesystem::path sample(const std::string& name) {
    return source_folder() / "tests/io/samples" / name;
  }

  const TemporaryFolder folder;
};

TEST_F(NumPyFiles, FortranOrderIsHonoured) {
  const Tensor x = load(npy("'|i1'", "(2, 3)", "\1\4\2\5\3\6", "True"));
  EXPECT_EQ(describe(x), "int8[2, 3]");
  EXPECT_TRUE(holds(x, {1, 2, 3, 4, 5, 6}));
}

TEST_F(NumPyFiles, AReaderGivesEachLayerInEitherOrder) {
  for (const bool fortran : {false, true}) {
    const std::string elements =
        fortran ? "\0\1\0\3\0\5\0\2\0\4\0\6"s : "\0\1\0\2\0\3\0\4\0\5\0\6"s;
    NpyReader file(
        folder.write("x.npy", npy("'>i2'", "(3, 2)", elements, fortran ? "True" : "False")));
    EXPECT_EQ(file.shape(), Shape(3, 2));
    EXPECT_EQ(file.dtype(), int16);
    EXPECT_TRUE(holds(file.layer(1), {3, 4}));
    EXPECT_TRUE(holds(file.layer(-1), {5, 6}));
    EXPECT_TRUE(holds(file.layer(0), {1, 2}));
    EXPECT_ERROR(IndexError, file.layer(3), "x.npy: the shape [3, 2] has no layer 3");
  }
  EXPECT_ERROR(FileError, NpyReader(folder.write("x.npy", npy("'<f8'", "(9, 9)", "short"))),
               "x.npy: its header claims float64[9, 9]");
}

TEST_F(NumPyFiles, AReaderTakesALargeFortranFileInParts) {
  // Each has 48 MB. The gaps between a part's runs are read through in one, and skipped in the
  // other.
  for (const auto& [layers, length] : {std::pair(6, 2'000'000), {12'000, 1000}}) {
    const Tensor stored = reshape(arange(layers * length, int32), {length, layers});
    std::string elements(4 * stored.size(), 0);
    stored.copy_bytes_to(std::as_writable_bytes(std::span(elements)));
    const std::string shape = "(" + std::to_string(layers) + ", " + std::to_string(length) + ")";
    NpyReader file(folder.write("x.npy", npy("'<i4'", shape, elements, "True")));
    for (const int position : {0, 1, layers / 2, layers * 3 / 4, layers - 1, 2})
      EXPECT_TRUE(all(file.layer(position) == matrix_transpose(stored)[position]).item<bool>());
  }
}

TEST_F(NumPyFiles, ByteOrderIsHonoured) {
  EXPECT_TRUE(holds(load(npy("'>i4'", "(3,)", "\0\0\0\1\0\0\1\2\xff\xff\xff\xfe"s)), {1, 258, -2}));
  EXPECT_TRUE(holds(load(npy("'>c8'", "()", "\x3f\x80\0\0\xc0\0\0\0"s)), {{1, -2}}));
}

TEST_F(NumPyFiles, AllThreeVersionsAndPythonTwoSizesAreRead) {
  for (const char version : {'\1', '\2', '\3'})
    EXPECT_TRUE(holds(load(npy("'<u2'", "(1L,)", "\2\1", "False", version)), {258}));
}

TEST_F(NumPyFiles, AnyNonZeroByteIsTrue) {
  EXPECT_TRUE(holds(~load(npy("'|b1'", "(3,)", "\0\1\7"s)), {1, 0, 0}));
}

TEST_F(NumPyFiles, FaultsAreNamed) {
  EXPECT_ERROR(FileError, load(npy("'|O'", "(1,)", "\x80\4")),
               "x.npy: it holds pickled Python objects");
  EXPECT_ERROR(FileError, load("\x80\4\x95 a pickle"), "it is a Python pickle");
  EXPECT_ERROR(FileError, load(npy("'<U3'", "(1,)", "")), "its dtype \"<U3\"");
  EXPECT_ERROR(FileError, load(npy("[('a', '<f4')]", "(1,)", "")), "records with named fields");
  EXPECT_ERROR(FileError, load(npy("'<f8'", "(1000000000000,)", "short")),
               "8000000000000 bytes, but only 5 follow");
  EXPECT_ERROR(FileError, load(npy("'<f8'", "(4294967296, 4294967296)", "")), "overflows");
  EXPECT_ERROR(FileError, load(npy("'<f8'", "(-1,)", "")), "negative size");
  EXPECT_ERROR(FileError, load(npy("'<f8'", "[1]", "")), "the header is malformed");
  EXPECT_ERROR(FileError, load(npy("'<f8'", "()", "").substr(0, 20)), "it ends within its header");
  EXPECT_ERROR(FileError, load(""), "it is not a .npy file");
  EXPECT_ERROR(FileError, load_npy(folder / "absent.npy"), "absent.npy: No such file");
}

TEST_F(NumPyFiles, WhatIsSavedHasNumPysOwnBytes) {
  save_npy(folder / "x.npy",
           matrix_transpose(asarray({1.0F, 4.0F, 2.0F, 5.0F, 3.0F, 6.0F}, {3, 2})));
  EXPECT_EQ(read_file(folder / "x.npy"), read_file(sample("matrix.npy")));
  save_npy(folder / "x.npy", 2,
           [](std::int64_t row) { return arange(1, 4, 1, float32) + 3 * row; });
  EXPECT_EQ(read_file(folder / "x.npy"), read_file(sample("matrix.npy")));
}

TEST_F(NumPyFiles, EveryDtypeAndShapeComesBack) {
  std::map<std::string, Tensor> tensors{
      {"scalar", 2.5}, {"empty", zeros({0, 3})}, {"größe/x", ones(Shape::filled(16, 1))}};
  for (const DType dtype : all_dtypes) {
    if (dtype != bfloat16) tensors[std::string(name(dtype))] = flip(astype(arange(5), dtype));
  }
  for (const bool compressed : {false, true}) {
    save_npz(folder / "x.npz", tensors, {compressed});
    const Archive archive = load_npz(folder / "x.npz");
    EXPECT_EQ(archive.tensors().size(), tensors.size());
    for (const auto& [key, x] : tensors) {
      EXPECT_EQ(describe(archive.at(key)), describe(x));
      EXPECT_TRUE(holds(archive.at(key), x.to_vector<Complex>())) << key;
    }
  }
  EXPECT_ERROR(TypeError, save_npy(folder / "x.npy", ones({1}, bfloat16)), "no bfloat16");
}

TEST_F(NumPyFiles, NumPysArchivesWithZip64FieldsAreRead) {
  for (const char* name : {"stored.npz", "compressed.npz"}) {
    const Archive archive = load_npz(sample(name));
    EXPECT_TRUE(holds(archive.at("a"), {0, 1, 2}));
    EXPECT_TRUE(holds(archive.at("b"), {1, 0, 0, 1}));
    EXPECT_ERROR(FileError, archive.at("c"), "there is no member \"c\". It has: a, b");
  }
}

TEST_F(NumPyFiles, AnEmptyArchiveHas22Bytes) {
  EXPECT_TRUE(load_npz(sample("empty.npz")).tensors().empty());
  save_npz(folder / "x.npz", {});
  EXPECT_EQ(read_file(folder / "x.npz"), read_file(sample("empty.npz")));
}

TEST_F(NumPyFiles, MembersThatAreNotNumbersDoNotStopTheRest) {
  const Archive archive = load_npz(sample("mixed.npz"));
  EXPECT_TRUE(holds(archive.at("numbers"), {0, 1, 2}));
  EXPECT_EQ(archive.skipped().size(), 2);
  EXPECT_ERROR(FileError, archive.at("objects"),
               "member \"objects\": it holds pickled Python objects");
}

TEST_F(NumPyFiles, DamagedArchivesAreRefused) {
  const std::string sound = read_file(sample("stored.npz"));
  const auto load_with = [&](std::size_t at, const std::string& bytes) {
    return load_npz(folder.write("x.npz", std::string(sound).replace(at, bytes.size(), bytes)));
  };
  EXPECT_ERROR(FileError, load_with(sound.find("\x93NUMPY") + 130, "!"), "member \"a\": CRC error");
  // The directory has the packed and the full size 20 and 24 bytes into each entry.
  EXPECT_ERROR(FileError, load_with(sound.find("PK\1\2") + 24, little_endian(2000000000, 4)),
               "it claims 2000000000 bytes");
  EXPECT_ERROR(FileError, load_with(sound.find("PK\1\2") + 20, little_endian(2000000000, 4)),
               "claim more bytes than the file has");
  EXPECT_ERROR(FileError, load_npz(folder.write("x.npz", sound.substr(0, 300))),
               "not a sound .npz file");
}

TEST_F(NumPyFiles, AFailedWriteLeavesTheOldFileAndNothingElse) {
  const std::filesystem::path path = folder.write("x.npy", "good");
  EXPECT_ERROR(ValueError,
               save_npy(path, 3, [](std::int64_t layer) { return ones({1 + layer / 2}); }),
               "layer 2 is");
  EXPECT_EQ(read_file(path), "good");
  EXPECT_EQ(folder.file_count(), 1);
  EXPECT_ERROR(FileError, save_npy(folder / "absent/x.npy", 1.0), "absent/x.npy: No such file");
  EXPECT_ERROR(FileError, save_npy(folder / "", 1.0), "not a regular file");
}

TEST_F(NumPyFiles, AWriteKeepsLinksAndPermissions) {
  namespace fs = std::filesystem;
  const fs::perms own = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(folder.write("real", "old"), own);
  fs::create_symlink("real", folder / "link");
  write_atomically(folder / "link", [](std::ostream& stream) { stream << "new"; });
  EXPECT_EQ(read_file(folder / "real"), "new");
  EXPECT_EQ(fs::status(folder / "real").permissions(), own);
}

TEST(WriteTogether, ReplacesAllTheFilesOrNone) {
  const TemporaryFolder folder;
  folder.write("first", "old");
  const auto save = [&](const std::function<void()>& afterwards) {
    write_together([&] {
      for (const char* name : {"first", "second", "third", "fourth"})
        write_atomically(folder / name, [](std::ostream& stream) { stream << "new"; });
      afterwards();
    });
  };
  EXPECT_ERROR(FileError, save([&] { save_npy(folder / "absent/x.npy", ones({2})); }), "x.npy");
  EXPECT_EQ(read_file(folder / "first"), "old");
  EXPECT_EQ(folder.file_count(), 1);

  // This is found only when two files have already been replaced.
  EXPECT_ERROR(FileError, save([&] { std::filesystem::create_directory(folder / "third"); }),
               "third: it is not a regular file");
  EXPECT_EQ(read_file(folder / "first"), "old");
  EXPECT_EQ(folder.file_count(), 2);

  std::filesystem::remove(folder / "third");
  save([] {});
  EXPECT_EQ(read_file(folder / "first") + read_file(folder / "fourth"), "newnew");
  EXPECT_EQ(folder.file_count(), 4);
}

TEST(PublicData, NumPyFilesGiveTheirPublishedFigures) {
  const auto data = data_folder();
  if (!data) GTEST_SKIP() << "BK_TEST_DATA is not set";
  const std::vector<std::string> lines = split(read_file(*data / "npy/expected.csv"), '\n');
  ASSERT_GT(lines.size(), 1);
  for (const std::string& line : std::span(lines).subspan(1)) {
    SCOPED_TRACE(line);
    const std::vector<std::string> names = split(line, ',');
    const std::vector<std::string> figures = split(line.substr(line.rfind('"') + 2) + ",", ',');
    const std::filesystem::path path = *data / "npy" / names[0];
    const std::string member = names[1].substr(0, names[1].rfind('.'));
    if (line.find("'|S") != std::string::npos) {
      EXPECT_TRUE(load_npz(path).skipped().contains(member));
      continue;
    }
    const Tensor x =
        flatten(astype(member.empty() ? load_npy(path) : load_npz(path).at(member), float64));
    EXPECT_EQ(x.size() == 0, figures[0].empty());
    if (x.size() == 0) continue;
    const double tolerance = 1e-14 * sum(abs(x)).item<double>();
    EXPECT_TRUE(holds(x[1], {std::stod(figures[0])}));
    EXPECT_TRUE(holds(stack({sum(x), sum(x * cos(arange(x.size(), float64)))}),
                      {std::stod(figures[1]), std::stod(figures[2])}, tolerance));
  }
}

}  // namespace
}  // namespace bk::test
