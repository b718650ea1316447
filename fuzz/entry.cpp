// What libFuzzer calls. It ignores flags with two dashes, so `--reader=NAME` is ours.

#include <fmt/core.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <span>
#include <utility>

#include "base/error.h"
#include "fuzz/targets.h"

namespace {

const wafersim::FuzzTarget* chosen = nullptr;
bool has_accepted = false;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)

/// Without a known reader, it lists them.
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  for (const wafersim::FuzzTarget& target : wafersim::fuzz_targets()) {
    for (const char* argument : std::span(*argv, *argc)) {
      if (argument == fmt::format("--reader={}", target.name)) chosen = &target;
    }
  }
  if (chosen != nullptr) return 0;
  for (const wafersim::FuzzTarget& target : wafersim::fuzz_targets()) {
    fmt::print("{}\n", target.name);
  }
  std::exit(*argc == 1 ? EXIT_SUCCESS : EXIT_FAILURE);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  // The command reports these two as bad input. Any other exception ends the process.
  try {
    chosen->read({reinterpret_cast<const char*>(data), size});
    // A target that refuses everything tests little, so scripts/fuzz looks for this line.
    if (!std::exchange(has_accepted, true)) fmt::print(stderr, "INFO: an input was accepted\n");
  } catch (const wafersim::InputError& refusal) {
    wafersim::ensure(!refusal.fix().empty(), "a refusal has no fix");
  } catch (const std::filesystem::filesystem_error& refusal) {
    wafersim::ensure(!refusal.path1().empty(), "a refusal names no file");
  }
  return 0;
}

// NOLINTEND(readability-identifier-naming)
