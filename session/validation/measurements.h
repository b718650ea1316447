#pragma once

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "session/workload/document.h"

namespace wafersim {

/// What the hardware gave for one key of the result.
struct Measurement {
  std::string key;
  double value = 0;
  Origin column;  ///< Where the key is written.
};

/// A row of a table of measurements: a run, and what it should give.
struct MeasuredRun {
  Origin origin;
  std::string group;
  std::string workload;                                       ///< To start from; may be empty.
  std::vector<std::pair<std::string, std::string>> settings;  ///< Workload keys, and their YAML.
  std::vector<Measurement> measurements;
  std::vector<std::pair<std::string, Setting>> overrides;  ///< Set after the row's own keys.

  /// Throws InputError, which is a fault of this row alone.
  WorkloadDocument document() const;
};

/// The rows of a CSV file that hold a measurement. Throws InputError.
std::vector<MeasuredRun> read_measurements(const std::filesystem::path& file);

}  // namespace wafersim
