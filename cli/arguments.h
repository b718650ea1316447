#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/setting.h"
#include "cli/study/sweep_options.h"

namespace wafersim {

enum class Command : uint8_t {
  run,
  check,
  compile,
  diagnose,
  convert,
  validate,
  compare,
  sweep,
  report,
  list
};

/// What a command line asks for.
struct Arguments {
  struct Compare {
    std::string base;
    std::string next;
    std::vector<std::string> loss_names;
    int64_t step_offset = 0;
    std::optional<Setting> format;
  };

  Command command = Command::run;
  std::string workload;
  /// The workload keys that the flags set, in the order in which they were given.
  std::vector<std::pair<std::string, Setting>> settings;
  std::vector<std::string> tables;
  std::string report_dir;  ///< Of `report`, and of `validate` if it is to store anything.
  Compare compare;
  SweepOptions sweep;
  std::optional<double> tolerance;
  int threads = 1;
  bool resume = false;
  bool dump = false;
  std::string output;  ///< These three are those of `convert`.
  bool fix = false;
  bool force = false;
};

/// Gives nothing if it has answered already, with help or the version. Bad usage is an InputError.
std::optional<Arguments> parse_arguments(int argc, const char* const* argv);

/// Whether the answer must be JSON, which matters even if the rest cannot be parsed.
bool asks_for_json(int argc, const char* const* argv);

}  // namespace wafersim
