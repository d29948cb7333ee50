// bk_random_programs BACKEND FIRST COUNT checks the programs of a range of seeds, and prints each
// that fails in its smallest form.

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>
#include <iostream>

#include "tests/random/checks.hpp"

namespace {

using namespace bk::test::random;

char crash_note[64];

void note_crash(int signal) {
  [[maybe_unused]] const auto written = write(STDOUT_FILENO, crash_note, std::strlen(crash_note));
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

bool passes(std::uint64_t seed, bk::Device& device, std::uint64_t& partial) {
  std::snprintf(crash_note, sizeof crash_note, "seed %ju crashed\n", std::uintmax_t{seed});
  const Verdict verdict = check(Program(seed), device);
  partial += verdict.partial ? 1 : 0;
  if (verdict.fault.empty()) return true;
  const Program small =
      shrink(Program(seed), [&](const Program& p) { return !check(p, device).fault.empty(); });
  std::cout << "seed " << seed << " fails: " << verdict.fault << "\nIt shrinks to:\n"
            << to_string(small) << "where " << check(small, device).fault << '\n'
            << std::endl;
  return false;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) throw std::invalid_argument("usage: bk_random_programs BACKEND FIRST COUNT");
  for (const int signal : {SIGSEGV, SIGABRT, SIGFPE, SIGILL}) std::signal(signal, note_crash);
  bk::Device& device = bk::open_device({.backend = argv[1], .threads = 3});
  const std::uint64_t first = std::stoull(argv[2]), count = std::stoull(argv[3]);
  std::uint64_t failed = 0, partial = 0;
  for (std::uint64_t seed = first; seed < first + count; ++seed)
    failed += passes(seed, device, partial) ? 0 : 1;
  std::cout << count << " programs from seed " << first << " on " << bk::info(device).id << " ("
            << bk::info(device).capability << "): " << failed << " failed, " << partial
            << " checked in part" << std::endl;
  // Many checks left out would mean that the programs no longer test much.
  return failed == 0 && partial <= 1 + count / 50 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
