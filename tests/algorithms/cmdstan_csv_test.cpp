#include "tests/support.hpp"

namespace bk::test {
namespace {

class CmdStanCsv : public testing::Test {
 protected:
  /// Draws whose elements count up from 0.
  static mcmc::Samples counting(const Shape& shape) {
    std::int64_t size = 1;
    for (const std::int64_t length : shape) size *= length;
    return {reshape(arange(0, size, 1, float64), shape),
            std::vector(shape[0], std::vector<mcmc::Transition>(shape[1]))};
  }

  /// The lines of the first chain's file, without the sampler's seven columns.
  std::vector<std::string> saved(const Shape& shape,
                                 const std::vector<mcmc::Variable>& variables = {}) const {
    mcmc::save_cmdstan_csv(folder / "d.csv", counting(shape), variables);
    std::vector<std::string> lines = split(read_file(folder / "d_1.csv"), '\n');
    for (std::string& line : lines) {
      for (int column = 0; column < 7; ++column) line.erase(0, line.find(',') + 1);
    }
    return lines;
  }

  using Lines = std::vector<std::string>;
  const TemporaryFolder folder;
};

TEST_F(CmdStanCsv, EachChainHasAFileWithTheSamplersFiguresAndEveryDigit) {
  const mcmc::Transition usual{.log_density = -1.5,
                               .energy = 2.25,
                               .acceptance = 0.75,
                               .step_size = 0.5,
                               .depth = 3,
                               .steps = 7};
  mcmc::Transition divergent = usual;
  divergent.diverged = true;
  const mcmc::Samples samples{asarray({0.1 + 0.2, -inf, 1e-300, 4.0}, {2, 2}),
                              {{usual, divergent}, {usual, usual}}};
  const mcmc::CmdStanFiles files = mcmc::save_cmdstan_csv(folder / "d.csv", samples, {{"mu"}});
  EXPECT_EQ(files.paths, (std::vector{folder / "d_1.csv", folder / "d_2.csv"}));
  EXPECT_TRUE(files.warnings.empty());
  const std::string header =
      "lp__,accept_stat__,stepsize__,treedepth__,n_leapfrog__,divergent__,energy__,mu\n";
  EXPECT_EQ(
      read_file(folder / "d_1.csv"),
      header + "-1.5,0.75,0.5,3,7,0,2.25,0.30000000000000004\n-1.5,0.75,0.5,3,7,1,2.25,-inf\n");
  EXPECT_EQ(read_file(folder / "d_2.csv"),
            header + "-1.5,0.75,0.5,3,7,0,2.25,1e-300\n-1.5,0.75,0.5,3,7,0,2.25,4\n");
}

TEST_F(CmdStanCsv, ArraysCountFromOneAndRunDownTheColumns) {
  EXPECT_EQ(saved({1, 1, 8}, {{"a"}, {"m", {2, 3}}, {"none", {0}}, {"v", {1}}}),
            (Lines{"a,m.1.1,m.2.1,m.1.2,m.2.2,m.1.3,m.2.3,v.1", "0,1,4,2,5,3,6,7"}));
}

TEST_F(CmdStanCsv, WithNoVariablesADrawIsTheta) {
  EXPECT_EQ(saved({1, 2}), (Lines{"theta", "0", "1"}));
  EXPECT_EQ(saved({1, 1, 2, 2}), (Lines{"theta.1.1,theta.2.1,theta.1.2,theta.2.2", "0,2,1,3"}));
}

TEST_F(CmdStanCsv, ANameIsNeverAFormulaAnIndexOrASamplersFigure) {
  EXPECT_EQ(saved({1, 1, 6}, {{"=SUM(A1)"}, {"a,\"b\"\n"}, {"x.1"}, {"lp__"}, {"größe"}, {"+"}})[0],
            "SUM_A1,a_b,x_1,lp,größe,_2");
}

TEST_F(CmdStanCsv, NamesThatClashAreNumbered) {
  EXPECT_EQ(saved({1, 1, 4}, {{"a b"}, {"a_b"}, {"a.b"}, {"chain"}})[0], "a_b,a_b_2,a_b_3,chain_2");
  EXPECT_EQ(saved({1, 1, 3}, {{"u"}, {"u_dim_0"}, {"u", {1}, true}})[0], "u_2,u_dim_0_2,u.1");
  EXPECT_EQ(saved({1, 1, 2}, {{"u_dim_0"}, {"u", {1}}})[0], "u_dim_0,u_2.1");
}

TEST_F(CmdStanCsv, ChainsLeftByALongerRunGetAWarning) {
  mcmc::save_cmdstan_csv(folder / "d.csv", counting({3, 1}));
  EXPECT_EQ(mcmc::save_cmdstan_csv(folder / "d.csv", counting({2, 1})).warnings,
            Lines{(folder / "d_3.csv").string() + " and any later chains are not of this fit"});
}

TEST_F(CmdStanCsv, AChainThatCannotBeWrittenLeavesTheOthersAsTheyWere) {
  folder.write("d_1.csv", "old");
  std::filesystem::create_directory(folder / "d_2.csv");
  EXPECT_ERROR(FileError, saved({2, 1}), "d_2.csv");
  EXPECT_EQ(read_file(folder / "d_1.csv"), "old");
  EXPECT_EQ(folder.file_count(), 2);
}

TEST_F(CmdStanCsv, BadArgumentsAreRefusedBeforeAnyFileIsWritten) {
  EXPECT_ERROR(ValueError, saved({1, 1, 3}, {{"a"}, {"b", {3}}}), "4 elements, and a draw has 3");
  EXPECT_ERROR(ValueError, saved({1, 1, 1}, {{"a", {-1, -1}}}), "\"a\" cannot have the shape");
  EXPECT_ERROR(ValueError, saved({1, 1, 0}, {{"a", {1LL << 32, 1LL << 32}}}), "cannot have");
  mcmc::Samples samples = counting({2, 2});
  EXPECT_ERROR(FileError, mcmc::save_cmdstan_csv(folder / "", samples), "has no file name");
  samples.transitions[1].pop_back();
  EXPECT_ERROR(ValueError, mcmc::save_cmdstan_csv(folder / "d.csv", samples), "a transition for");
  EXPECT_ERROR(ValueError, mcmc::save_cmdstan_csv(folder / "d.csv", {}), "no draws");
  EXPECT_EQ(folder.file_count(), 0);
}

}  // namespace
}  // namespace bk::test
