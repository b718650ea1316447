#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "session/workload/workload.h"

namespace wafersim {

struct ConversionOptions {
  std::filesystem::path output;
  bool fix = false;    ///< Apply the fix of each rule that is broken.
  bool force = false;  ///< Replace files that are there.

  /// With `-o -` no file is written.
  bool only_prints() const { return output == "-"; }
};

struct AppliedFix {
  std::string rule;
  std::string key;
  std::optional<std::string> before;
  std::string after;
};

struct Conversion {
  Workload workload;
  std::vector<AppliedFix> fixes;
  std::optional<std::filesystem::path> weights_file;
  std::string text;
};

/// Writes the workload that a foreign file stands for, and its weights beside it. Nothing is
/// written unless all can be.
Conversion convert(WorkloadDocument document, const ConversionOptions& options);

}  // namespace wafersim
