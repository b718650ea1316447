#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "session/result/result.h"
#include "session/run/run_options.h"
#include "session/validation/measurements.h"

namespace wafersim {

/// One measurement, beside what the simulation gave or the reason why it gave nothing.
struct Comparison {
  Origin origin;
  std::string group;
  std::string key;
  double measured = 0;
  Status status = Status::ok;
  double simulated = 0;  ///< If the status is ok.
  Finding failure;       ///< If it is not.

  bool failed() const { return status != Status::ok; }
  double error() const { return simulated / measured - 1; }
};

struct ErrorSummary {
  int64_t rows = 0;
  int64_t failed = 0;
  /// Of the rows that did not fail, if there are any.
  std::optional<double> mean_abs_error;
  std::optional<double> max_abs_error;

  void add(const Comparison& row);
};

struct Validation {
  std::vector<Comparison> rows;
  bool interrupted = false;

  ErrorSummary summary() const;
  /// The groups that have a name, in the order in which they first appear.
  std::vector<std::pair<std::string, ErrorSummary>> groups() const;
};

/// Simulates each run in a temporary folder; progress counts runs. One that fails stops no other,
/// but a misspelt result key is an InputError as soon as a result shows it.
Validation validate(std::span<const MeasuredRun> runs, const RunOptions& options);

/// One JSON object, and a newline.
std::string to_json(const Validation& validation);

}  // namespace wafersim
