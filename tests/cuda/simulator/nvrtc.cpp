// Builds CUDA source with the host compiler.

#include <fcntl.h>
#include <nvrtc.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <map>
#include <regex>
#include <span>
#include <sstream>
#include <vector>

#include "simulator.hpp"

using namespace bk::simulator;
namespace fs = std::filesystem;

struct _nvrtcProgram {
  std::string source;
  std::map<std::string, std::string> headers;
  std::string kernel_name = {};
  std::string log = {};
  std::string image = {};
  bool is_ptx = false;
};

namespace {

constexpr std::array architectures{75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121};
constexpr const char* symbol = "bk_kernel";

std::string contents(const fs::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

/// Makes each `extern __shared__` array another name for one that is as large as any may be.
std::string with_dynamic_shared_memory(const std::string& source) {
  if (source.find("extern __shared__") == std::string::npos) return source;
  return "alignas(16) [[gnu::used]] char bk_dynamic[bk::simulator::max_shared_bytes];\n#line 1\n" +
         std::regex_replace(source, std::regex("extern __shared__([^;]*);"),
                            "extern $1 asm(\"bk_dynamic\");");
}

/// Unoptimised, since there are thousands of kernels and most run once.
bool run_compiler(const fs::path& folder) {
  const std::array command{BK_HOST_COMPILER,
                           "-std=c++20",
                           "-O0",
                           "-w",
                           "-pipe",
                           "-fPIC",
                           "-shared",
                           "-nostdlib",
                           "-nostdinc",
                           "-fvisibility=hidden",
                           "-fno-exceptions",
                           "-fno-asynchronous-unwind-tables",
                           "-fno-strict-aliasing",
                           "-fsanitize=alignment",
                           "-Wl,-z,noseparate-code,-z,norelro,-s",
                           "-include",
                           BK_SIMULATOR_FOLDER "/builtins.cuh",
                           "@folders",
                           "-xc++",
                           "kernel.cu",
                           "-okernel.so",
                           static_cast<const char*>(nullptr)};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "log", O_WRONLY | O_CREAT, 0600);
  pid_t child = 0;
  int status = posix_spawn(&child, command[0], &actions, nullptr,
                           const_cast<char**>(command.data()), environ);
  posix_spawn_file_actions_destroy(&actions);
  return status == 0 && waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace

const char* nvrtcGetErrorString(nvrtcResult result) {
  return result == NVRTC_ERROR_COMPILATION ? "NVRTC_ERROR_COMPILATION" : "refused by the simulator";
}

/// No real version, and a new one whenever the simulator changes, so cached images never mix.
nvrtcResult nvrtcVersion(int* major, int* minor) {
  *major = 0;
  *minor = BK_SIMULATOR_VERSION;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetNumSupportedArchs(int* count) {
  *count = architectures.size();
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int* list) {
  std::ranges::copy(architectures, list);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* /*name*/,
                               int header_count, const char* const* headers,
                               const char* const* names) {
  *program = new _nvrtcProgram{source, {}};
  for (int i = 0; i < header_count; ++i) (*program)->headers[names[i]] = headers[i];
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  delete *program;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcAddNameExpression(nvrtcProgram program, const char* name) {
  if (!program->kernel_name.empty()) return NVRTC_ERROR_INVALID_INPUT;
  program->kernel_name = name;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetLoweredName(nvrtcProgram program, const char* name, const char** lowered) {
  *lowered = symbol;
  return program->kernel_name == name ? NVRTC_SUCCESS : NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int option_count,
                                const char* const* options) {
  ImageHeader header;
  std::ostringstream folders;
  std::string record = "// " + program->kernel_name + "\n//";
  for (const std::string_view option : std::span(options, option_count)) {
    if (option.starts_with("--gpu-architecture=")) {
      header.architecture = std::stoul(std::string(option.substr(option.find('_') + 1)));
      program->is_ptx = option.find("=compute_") != std::string_view::npos;
      header.is_ptx = program->is_ptx ? 1 : 0;
    }
    if (option.starts_with("--include-path="))
      folders << "-I" << std::quoted(option.substr(option.find('=') + 1)) << '\n';
    record.append(" ").append(option);
  }
  record += "\n" + program->source;
  if (std::ranges::count(architectures, header.architecture) == 0)
    return NVRTC_ERROR_INVALID_OPTION;

  std::string name = fs::temp_directory_path() / "bk-nvrtc-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) return NVRTC_ERROR_INTERNAL_ERROR;
  const fs::path folder = name;
  for (const auto& [file, text] : program->headers) std::ofstream(folder / file) << text;
  std::ofstream(folder / "kernel.cu")
      << with_dynamic_shared_memory(program->source) << "\nBK_EXPORT_KERNEL(" << symbol << ", "
      << program->kernel_name << ")\n";
  std::ofstream(folder / "folders") << folders.str();
  const bool built = run_compiler(folder);
  program->log = contents(folder / "log");
  const std::string object = contents(folder / "kernel.so");
  fs::remove_all(folder);

  header.record_bytes = record.size();
  header.object_bytes = object.size();
  program->image =
      std::string(reinterpret_cast<const char*>(&header), sizeof header) + record + object;
  return built ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, std::size_t* size) {
  *size = program->log.size() + 1;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log) {
  std::strcpy(log, program->log.c_str());
  return NVRTC_SUCCESS;
}

/// A virtual architecture has no cubin.
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, std::size_t* size) {
  *size = program->is_ptx ? 0 : program->image.size();
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* image) {
  return program->is_ptx ? NVRTC_SUCCESS : nvrtcGetPTX(program, image);
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, std::size_t* size) {
  *size = program->image.size();
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTX(nvrtcProgram program, char* image) {
  std::ranges::copy(program->image, image);
  return NVRTC_SUCCESS;
}
