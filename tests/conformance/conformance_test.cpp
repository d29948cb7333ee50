#include "bk/conformance.hpp"

#include <regex>
#include <set>

#include "tests/support.hpp"

namespace bk::test {
namespace {

using Conformance = testing::TestWithParam<std::tuple<std::string, std::string>>;

TEST_P(Conformance, PassesWithNoDefault) {
  const auto& [backend, op] = GetParam();
  const char* sample = std::getenv("BK_TEST_SAMPLE");
  const std::vector<conformance::OpResult> results =
      conformance::run(open_device({.backend = backend, .threads = 3}),
                       {.filter = op, .sample = sample != nullptr ? std::stoi(sample) : 1});
  ASSERT_EQ(results.size(), 1);
  EXPECT_GT(results[0].trials, 0);
  EXPECT_EQ(results[0].served, conformance::Served::natively);
  for (const auto& [trial, message] : results[0].failures)
    ADD_FAILURE() << "bk conform --backend " << backend << " --threads 3 --filter '" << trial
                  << "'\n"
                  << message;
}

INSTANTIATE_TEST_SUITE_P(, Conformance,
                         testing::Combine(testing::ValuesIn(tuned_backends()),
                                          testing::ValuesIn(conformance::ops())),
                         [](const auto& test) {
                           return std::get<0>(test.param) + "_" + std::get<1>(test.param);
                         });

TEST(ConformanceSample, IsAboutItsShareAndLeavesNoOpOut) {
  const auto trials = [](int sample) {
    const auto results =
        conformance::run(Backend("reference"), {.filter = "*/0-d", .sample = sample});
    std::int64_t count = 0;
    for (const conformance::OpResult& result : results) count += result.trials;
    return std::pair(results.size(), count);
  };
  const auto [ops, all] = trials(1);
  EXPECT_EQ(trials(3).first, ops);
  EXPECT_NEAR(trials(3).second, ops + (all - ops) / 3.0, all / 20.0);
}

void collect(const std::filesystem::path& header, const std::string& pattern,
             std::set<std::string>& names) {
  const std::regex declaration(pattern);
  for (const std::string& line : split(read_file(header), '\n')) {
    if (std::smatch match; std::regex_search(line, match, declaration)) names.insert(match[1]);
  }
}

TEST(ConformanceCases, AreExactlyTheOpsAndMethodsOfThePublicHeaders) {
#define BK_OP_NAME(name, doc) #name,
  std::set<std::string> declared{BK_UNARY_OPS(BK_OP_NAME, BK_OP_NAME)
                                     BK_BINARY_OPS(BK_OP_NAME, BK_OP_NAME) "grad"};
#undef BK_OP_NAME
  for (const auto& header :
       std::filesystem::directory_iterator(source_folder() / "include/bk/ops")) {
    collect(
        header,
        R"(^(?:BK_API |inline )?(?:Tensor|SparseMatrix|\w+Result|void|std::vector<Tensor>) (\w+)\()",
        declared);
  }
  for (const char* header : {"include/bk/linalg.hpp", "include/bk/sparse_linalg.hpp"})
    collect(source_folder() / header, R"(^(?:BK_API (?:Tensor|\w+Result)|class BK_API) (\w+))",
            declared);
  collect(source_folder() / "include/bk/control.hpp", R"(^auto (\w+)\()", declared);
  collect(source_folder() / "include/bk/ops/random.hpp", R"(^  Tensor (\w+)\(const)", declared);
  collect(source_folder() / "include/bk/backend.hpp", R"(^  [\w:<>]+ (\w+)\()", declared);
  // These have the form of a method, and are not of the vocabulary.
  for (const char* other : {"Backend", "own"}) declared.erase(other);

  const std::vector<std::string> ops = conformance::ops();
  for (const std::string& op : ops)
    EXPECT_EQ(declared.erase(op), 1) << op << " has a case, and no declaration";
  for (const std::string& op : declared) ADD_FAILURE() << op << " has no conformance case";
}

}  // namespace
}  // namespace bk::test
