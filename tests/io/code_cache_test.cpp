#include "bk/plugin/code_cache.hpp"

#include <fstream>

#include "tests/support.hpp"

namespace bk::test {
namespace {

namespace fs = std::filesystem;

class CodeCache : public testing::Test {
 protected:
  static constexpr std::uintmax_t limit = 320000;

  /// Whether the code had to be built.
  bool builds(const std::string& key, std::size_t bytes = 1000) const {
    const std::string code = key + std::string(bytes, '\0');
    bool built = false;
    const auto build = [&] {
      built = true;
      return std::string(code);
    };
    EXPECT_EQ(plugin::CodeCache(folder / "cache", limit).get(key, build), code);
    return built;
  }

  std::vector<fs::path> files() const {
    std::vector<fs::path> found;
    for (const auto& entry : fs::recursive_directory_iterator(folder / "cache")) {
      if (entry.is_regular_file()) found.push_back(entry.path());
    }
    return found;
  }

  TemporaryFolder folder;
};

TEST_F(CodeCache, BuildsEachKeyOnce) {
  EXPECT_TRUE(builds("a"));
  EXPECT_TRUE(builds("b"));
  EXPECT_FALSE(builds("a"));
  EXPECT_FALSE(builds("b"));
}

TEST_F(CodeCache, FindsOnlyWhatWasBuilt) {
  const plugin::CodeCache cache(folder / "cache", limit);
  EXPECT_EQ(cache.find("a"), std::nullopt);
  builds("a", 0);
  EXPECT_EQ(cache.find("a"), "a");
  EXPECT_EQ(cache.find("b"), std::nullopt);
}

TEST_F(CodeCache, RebuildsAnEntryThatIsDamagedOrAnothers) {
  builds("a");
  const fs::path file = files().at(0);
  const std::string whole = read_file(file);
  fs::remove(file);
  builds("b");
  for (const std::string& bytes :
       {std::string(), whole.substr(0, 500), whole + "x", std::string(whole).replace(500, 1, "x"),
        read_file(files().at(0))}) {
    std::ofstream(file, std::ios::binary) << bytes;
    EXPECT_TRUE(builds("a"));
    EXPECT_FALSE(builds("a"));
  }
}

TEST_F(CodeCache, StaysWithinItsLimit) {
  for (int key = 0; key < 600; ++key) builds(std::to_string(key));
  EXPECT_TRUE(builds("too large", limit / 32));
  EXPECT_TRUE(builds("too large", limit / 32));
  std::uintmax_t total = 0;
  for (const fs::path& file : files()) total += fs::file_size(file);
  EXPECT_LE(total, limit);
  EXPECT_GT(total, limit / 2);
}

TEST_F(CodeCache, DropsWhatWasUsedLongestAgo) {
  builds("used");
  builds("idle");
  for (int key = 0; key < 600; ++key) {
    builds(std::to_string(key));
    ASSERT_FALSE(builds("used"));
  }
  EXPECT_TRUE(builds("idle"));
}

TEST_F(CodeCache, IsPrivateAndTrustsNoFolderThatOthersMayWrite) {
  builds("a");
  const fs::path parent = files().at(0).parent_path();
  EXPECT_EQ(fs::status(parent).permissions(), fs::perms::owner_all);
  fs::permissions(parent, fs::perms::others_write, fs::perm_options::add);
  EXPECT_TRUE(builds("a"));
}

TEST_F(CodeCache, BuildsEachTimeWhereItCannotWrite) {
  folder.write("cache", "a file is in the way");
  EXPECT_TRUE(builds("a"));
  EXPECT_TRUE(builds("a"));
}

}  // namespace
}  // namespace bk::test
