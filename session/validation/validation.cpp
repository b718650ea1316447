#include "session/validation/validation.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/nearest.h"
#include "base/text.h"
#include "session/commands.h"
#include "session/storage/temporary_folder.h"

namespace wafersim {
namespace {

Result simulate_row(const MeasuredRun& run, const RunOptions& options) {
  const TemporaryFolder folder;
  Result result;
  attempt(result, [&] {
    AnyWorkload workload = read_any_workload(run.document());
    std::visit([&](auto& kind) { kind.run.model_dir = kind.run.compile_dir = folder.path(); },
               workload);
    result = run_workload(
        workload,
        {.threads = options.threads, .interrupted = options.interrupted, .checkpoints = false});
  });
  return result;
}

Finding reason_for_failure(const Result& result) {
  const auto errors_last_first = result.findings | std::views::reverse;
  const auto found =
      std::ranges::find(errors_last_first, Finding::Severity::error, &Finding::severity);
  ensure(found != errors_last_first.end(), "a run failed without a finding");
  return *found;
}

/// A key that is nearly one of the result's is a slip in the heading, and would fail every row.
Finding reason_for_absence(const Measurement& measurement, const ResultNumbers& numbers) {
  const std::string cause = "the result has no number " + in_quotes(measurement.key);
  for (const auto& [key, value] : numbers) {
    if (!misspells(measurement.key, key)) continue;
    throw InputError(measurement.column, cause, fmt::format("did you mean measured.{}?", key));
  }
  return {.rule = "bad-input",
          .message = cause,
          .fix = "name a number that `wafersim run --json` prints for this workload"};
}

Comparison compare(const MeasuredRun& run, const Measurement& measurement, const Result& result) {
  Comparison row{run.origin, run.group, measurement.key, measurement.value, result.status};
  if (row.failed()) {
    row.failure = reason_for_failure(result);
  } else if (const ResultNumbers numbers = numbers_of(result); numbers.contains(row.key)) {
    row.simulated = numbers.at(row.key);
  } else {
    row.status = Status::bad_input;
    row.failure = reason_for_absence(measurement, numbers);
  }
  return row;
}

}  // namespace

void ErrorSummary::add(const Comparison& row) {
  ++rows;
  if (row.failed()) {
    ++failed;
    return;
  }
  const double error = std::abs(row.error());
  const double mean = mean_abs_error.value_or(0);
  mean_abs_error = mean + (error - mean) / double(rows - failed);
  max_abs_error = std::max(max_abs_error.value_or(0), error);
}

ErrorSummary Validation::summary() const {
  ErrorSummary summary;
  for (const Comparison& row : rows) summary.add(row);
  return summary;
}

std::vector<std::pair<std::string, ErrorSummary>> Validation::groups() const {
  using Group = std::pair<std::string, ErrorSummary>;
  std::vector<Group> groups;
  for (const Comparison& row : rows) {
    if (row.group.empty()) continue;
    auto group = std::ranges::find(groups, row.group, &Group::first);
    if (group == groups.end()) group = groups.insert(group, {row.group, {}});
    group->second.add(row);
  }
  return groups;
}

Validation validate(std::span<const MeasuredRun> runs, const RunOptions& options) {
  Validation validation;
  Progress progress{.activity = "validate", .total = std::ssize(runs)};
  for (const MeasuredRun& run : runs) {
    options.on_progress(progress);
    const Result result = simulate_row(run, options);
    validation.interrupted = options.interrupted();
    if (validation.interrupted) break;
    for (const Measurement& measurement : run.measurements) {
      validation.rows.push_back(compare(run, measurement, result));
    }
    ++progress.done;
  }
  return validation;
}

}  // namespace wafersim
