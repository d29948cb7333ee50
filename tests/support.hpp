#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "bk/bk.hpp"

namespace bk::test {

using Tensors = std::vector<Tensor>;
using Complex = std::complex<double>;

inline constexpr double nan = std::numeric_limits<double>::quiet_NaN();
inline constexpr double inf = std::numeric_limits<double>::infinity();

/// Each element is within `tolerance` of the expected one. NaN matches NaN.
testing::AssertionResult holds(const Tensor& x, const std::vector<Complex>& expected,
                               double tolerance = 0);

/// `action` throws an E whose message contains `text`.
template <class E>
testing::AssertionResult throws(const std::function<void()>& action, const std::string& text) {
  try {
    action();
  } catch (const E& error) {
    if (std::string(error.what()).find(text) != std::string::npos)
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << "the message is: " << error.what();
  }
  return testing::AssertionFailure() << "nothing is thrown";
}

#define OF_X(...) [&](const Tensor& x) { return __VA_ARGS__; }

#define EXPECT_ERROR(E, statement, text) \
  EXPECT_TRUE(::bk::test::throws<E>([&] { (void)(statement); }, text))

/// The backends of this build, other than the reference one.
std::vector<std::string> tuned_backends();

/// Its tests run on each built-in backend, eager and compiled.
class EveryWay : public testing::TestWithParam<std::string> {
 protected:
  Tensor make(const std::vector<double>& values, const Shape& shape = {-1},
              DType dtype = float64) const;
  Tensor make_complex(const std::vector<Complex>& values, DType dtype = complex128) const;
  Tensor make_indices(const std::vector<std::int64_t>& values, const Shape& shape = {-1}) const;

  template <class Function, class... Args>
  auto run(const Function& function, const Args&... args) const {
    return GetParam().ends_with("compiled") ? compile(function)(args...) : function(args...);
  }

  const Backend backend{GetParam().substr(0, GetParam().find('_')), float64};
};

/// "cpu_eager", "cpu_compiled" and so on, for the backends of this build.
std::vector<std::string> ways();

#define BK_TEST_EVERY_WAY(Suite)                                           \
  using Suite = ::bk::test::EveryWay;                                      \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(::bk::test::ways()), \
                           [](const auto& way) { return way.param; })

/// A folder that lasts as long as this object.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { std::filesystem::remove_all(path_); }

  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }
  std::filesystem::path write(const std::string& name, const std::string& bytes) const;
  std::ptrdiff_t file_count() const;

 private:
  std::filesystem::path path_;
};

std::string read_file(const std::filesystem::path& path);
std::vector<std::string> split(const std::string& text, char separator);

std::filesystem::path source_folder();
/// The folder of public data that BK_TEST_DATA names.
std::optional<std::filesystem::path> data_folder();

}  // namespace bk::test
