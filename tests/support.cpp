#include "tests/support.hpp"

#include <cmath>
#include <cstdlib>
#include <fstream>
#include <sstream>

namespace bk::test {

testing::AssertionResult holds(const Tensor& x, const std::vector<Complex>& expected,
                               double tolerance) {
  const std::vector<Complex> values = x.to_vector<Complex>();
  if (values.size() != expected.size())
    return testing::AssertionFailure()
           << describe(x) << " has not " << expected.size() << " elements";
  const auto close = [&](double a, double b) {
    return a == b || std::abs(a - b) <= tolerance || (std::isnan(a) && std::isnan(b));
  };
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (close(values[i].real(), expected[i].real()) && close(values[i].imag(), expected[i].imag()))
      continue;
    return testing::AssertionFailure()
           << "element " << i << " of " << x << " should be " << expected[i];
  }
  return testing::AssertionSuccess();
}

std::vector<std::string> tuned_backends() { return split(BK_TUNED_BACKENDS, ' '); }

std::vector<std::string> ways() {
  std::vector<std::string> names;
  for (const std::string& backend : split("reference " BK_TUNED_BACKENDS, ' '))
    names.insert(names.end(), {backend + "_eager", backend + "_compiled"});
  return names;
}

Tensor EveryWay::make(const std::vector<double>& values, const Shape& shape, DType dtype) const {
  return astype(asarray(values, shape, backend), dtype);
}

Tensor EveryWay::make_complex(const std::vector<Complex>& values, DType dtype) const {
  return astype(asarray(values, backend), dtype);
}

Tensor EveryWay::make_indices(const std::vector<std::int64_t>& values, const Shape& shape) const {
  return asarray(values, shape, backend);
}

TemporaryFolder::TemporaryFolder() {
  std::string name = std::filesystem::temp_directory_path() / "bk-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  path_ = name;
}

std::filesystem::path TemporaryFolder::write(const std::string& name,
                                             const std::string& bytes) const {
  std::ofstream(path_ / name, std::ios::binary) << bytes;
  return path_ / name;
}

std::ptrdiff_t TemporaryFolder::file_count() const {
  return std::distance(std::filesystem::directory_iterator(path_), {});
}

std::string read_file(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

std::filesystem::path source_folder() { return BK_SOURCE_DIR; }

std::optional<std::filesystem::path> data_folder() {
  const char* folder = std::getenv("BK_TEST_DATA");
  return folder == nullptr || *folder == '\0' ? std::nullopt
                                              : std::optional<std::filesystem::path>(folder);
}

}  // namespace bk::test
