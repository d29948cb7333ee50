#include <cstdlib>
#include <map>

#include "bk/plugin/device.hpp"
#include "tests/support.hpp"

namespace bk::test {
namespace {

/// Starts from an environment with no settings, and puts the old one back.
class Configuration : public testing::Test {
 protected:
  void SetUp() override {
    for (const char* name :
         {"BK_BACKEND", "BK_PRECISION", "BK_THREADS", "BK_CONFIG", "BK_PLUGIN_PATH"})
      set(name, "");
    set("XDG_CONFIG_HOME", folder / "");
  }
  void TearDown() override {
    for (const auto& [name, value] : previous_) setenv(name.c_str(), value.c_str(), 1);
  }

  void set(const std::string& name, const std::string& value) {
    const char* old = std::getenv(name.c_str());
    previous_.try_emplace(name, old != nullptr ? old : "");
    setenv(name.c_str(), value.c_str(), 1);
  }
  void configure(const std::string& text) { set("BK_CONFIG", folder.write("bk.toml", text)); }

  const TemporaryFolder folder;

 private:
  std::map<std::string, std::string> previous_;
};

TEST_F(Configuration, DefaultsToTheCpuInFloat32) {
  const Backend backend;
  EXPECT_EQ(info(backend).id, "cpu:0");
  EXPECT_EQ(backend.all_type(), "float32");
  EXPECT_EQ(backend.gpulist(), std::vector<std::string>{"CPU:0"});
  EXPECT_EQ(&backend.bk_device("CPU:0").device(), &backend.device());
}

TEST_F(Configuration, CodeBeatsTheEnvironmentWhichBeatsTheFile) {
  configure("backend = 'reference'\nprecision = 'float64'\nthreads = 5\n");
  EXPECT_EQ(info(Backend()).id, "reference:0");
  EXPECT_EQ(Backend().all_type(), "float64");
  set("BK_BACKEND", "CPU");
  EXPECT_EQ(info(Backend()).threads, 5);
  set("BK_THREADS", "3");
  EXPECT_EQ(info(Backend()).threads, 3);
  EXPECT_EQ(info(Backend({.threads = 4})).threads, 4);
  EXPECT_EQ(Backend("reference", float32).all_type(), "float32");
  EXPECT_EQ(resolve({}, {.precision = float32, .memory_cache_mb = 7}).precision, float64);
}

TEST_F(Configuration, IsFoundInTheXdgFolderAsWindowsSavesIt) {
  std::filesystem::create_directory(folder / "bktensor");
  folder.write("bktensor/config.toml",
               "\xEF\xBB\xBF# mine\r\nprecision = \"Float64\"\r\ndeterministic = true\r\n");
  EXPECT_EQ(resolve().precision, float64);
  EXPECT_EQ(resolve().deterministic, true);
}

TEST_F(Configuration, FaultsNameTheFileAndLine) {
  configure("threads = 2\nbackend = cpu\n");
  EXPECT_ERROR(ConfigError, Backend(), "bk.toml:2: ");
  configure("\nthread = 2\n");
  EXPECT_ERROR(ConfigError, Backend(), "bk.toml:2: thread: unknown setting");
  configure("backend = 3\n");
  EXPECT_ERROR(ConfigError, Backend(), "bk.toml:1: backend: a name in quotes");
  configure("threads = -1\n");
  EXPECT_ERROR(ConfigError, Backend(), "threads: \"-1\" is not a whole number");
  set("BK_CONFIG", folder / "absent.toml");
  EXPECT_ERROR(ConfigError, Backend(), "BK_CONFIG: there is no file");
  set("BK_CONFIG", "");
  set("BK_PRECISION", "half");
  EXPECT_ERROR(ConfigError, Backend(), "BK_PRECISION: \"half\" is not float32 or float64");
  EXPECT_TRUE(holds(Backend("cpu", float32).bk_ones({1}), {1}));
}

TEST_F(Configuration, ABackendThatCannotStartSaysWhy) {
  EXPECT_ERROR(BackendError, Backend("tpu"), "backend \"tpu\" is unknown");
  EXPECT_ERROR(BackendError, Backend("tpu"), "Available: cpu");
  EXPECT_ERROR(BackendError, Backend("cpu:1"), "there is no device 1; it has 1");
  EXPECT_ERROR(BackendError, Backend("cpu:x"), "a device number must follow the colon");
  folder.write("libbk_backend_broken.so", "not a library");
  set("BK_PLUGIN_PATH", folder / "");
  EXPECT_ERROR(BackendError, Backend("broken"), "backend \"broken\" cannot start: ");
  EXPECT_TRUE(holds(Backend("auto").bk_ones({1}), {1}));
}

TEST_F(Configuration, ModulesAreNeverSoughtInTheWorkingFolder) {
  folder.write("libbk_backend_planted.so", "");
  const std::filesystem::path previous = std::filesystem::current_path();
  std::filesystem::current_path(folder / "");
  set("BK_PLUGIN_PATH", ":/nowhere::");
  EXPECT_ERROR(BackendError, Backend("planted"), "is unknown");
  std::filesystem::current_path(previous);
}

TEST_F(Configuration, AProgramCanRegisterABackend) {
  plugin::register_backend(
      "unplugged", {.device_count = []() -> int { throw BackendError("the cable is out"); }});
  EXPECT_ERROR(BackendError, Backend("unplugged"),
               "backend \"unplugged\" cannot start: the cable is out");
  EXPECT_EQ(list_backends().back().problem, "the cable is out");
  EXPECT_ERROR(ValueError, plugin::register_backend("unplugged", {}), "already a backend");
}

TEST(Registry, RefusesABackendOfAnotherContractVersion) {
  for (const int version : {-7, 0, plugin::contract_version + 1}) {
    EXPECT_ERROR(BackendError, plugin::register_backend("stale", {.version = version}),
                 "\"stale\" was built for contract version " + std::to_string(version));
  }
  EXPECT_ERROR(BackendError, Backend("stale"), "is unknown");
}

}  // namespace
}  // namespace bk::test
