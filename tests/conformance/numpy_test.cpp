// Every conformance case against NumPy and SciPy. The code above the backends is shared with
// `reference`, so the conformance runner cannot vouch for it. tests/oracle/ makes the values.

#include <algorithm>
#include <map>

#include "src/conformance/cases.hpp"
#include "tests/support.hpp"

namespace bk::test {
namespace {

DType dtype_named(const std::string& text) {
  return *std::ranges::find(all_dtypes, text, [](DType dtype) { return name(dtype); });
}

class Expected {
 public:
  Expected() {
    const Archive archive = load_npz(BK_EXPECTED_FILE, Backend("reference"));
    bytes_ = archive.at("bytes").to_vector<std::uint8_t>();
    const std::vector<std::uint8_t> index = archive.at("index").to_vector<std::uint8_t>();
    for (const std::string& line : split({index.begin(), index.end()}, '\n')) {
      const std::vector<std::string> words = split(line, ' ');
      arrays_[{words[0], dtype_named(words[1])}].assign(words.begin() + 2, words.end());
    }
  }

  /// The result and then the operands. Empty if there are none for this case.
  Tensors find(const std::string& name, DType dtype, Device& device) {
    Tensors tensors;
    for (const std::string& array : arrays_[{name, dtype}]) {
      const std::vector<std::string> fields = split(array + ":", ':');
      Shape shape;
      std::size_t size = itemsize(dtype_named(fields[0]));
      for (const std::string& extent : split(fields[2], 'x')) {
        shape.push_back(std::stoll(extent));
        size *= std::stoul(extent);
      }
      tensors.push_back(
          from_bytes(std::as_bytes(std::span(bytes_).subspan(std::stoul(fields[1]), size)), shape,
                     dtype_named(fields[0]), device));
    }
    return tensors;
  }

 private:
  std::vector<std::uint8_t> bytes_;
  std::map<std::pair<std::string, DType>, std::vector<std::string>> arrays_;
};

BK_TEST_EVERY_WAY(NumPy);

TEST_P(NumPy, AgreesOnEveryCase) {
  if (std::filesystem::path(BK_EXPECTED_FILE).empty())
    GTEST_SKIP() << "the build found no Python with NumPy 2.1 or later and SciPy to make the "
                    "expected values. Name one with -DBK_ORACLE_PYTHON, or run scripts/test";
  Expected expected;
  for (const conformance::Case& source : conformance::all_cases()) {
    for (const DType dtype : {bool_, int8, int16, uint32, int64, uint64, float16, float32, float64,
                              complex64, complex128}) {
      if ((source.dtypes & conformance::only(dtype)) == 0) continue;
      const Tensors arrays = expected.find(source.name, dtype, backend);
      if (arrays.empty()) {
        ADD_FAILURE() << source.name << " has no expected value in " << dtype;
        continue;
      }
      const Tensors operands(arrays.begin() + 1, arrays.end());
      const Backend working(backend.device(), conformance::precision_for(dtype));
      const auto action = [&](const Tensors& x) { return source.run(working, x); };
      const bool eager = source.under == conformance::TransformChecks::eager_only;
      const Tensor result = eager ? action(operands) : run(action, operands);
      EXPECT_EQ(conformance::difference(result, arrays[0], source.accuracy, operands), "")
          << source.name << " in " << dtype;
    }
  }
}

}  // namespace
}  // namespace bk::test
