#include "cli/validate.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <iostream>

#include "base/files.h"
#include "base/units.h"
#include "cli/columns.h"
#include "cli/interrupt.h"
#include "cli/progress_bar.h"
#include "cli/report/report.h"
#include "cli/summary.h"
#include "session/result/json.h"
#include "session/storage/stored_format.h"
#include "session/storage/storing.h"
#include "session/validation/validation.h"

namespace wafersim {
namespace {

std::string figure(double value) {
  const bool every_digit = value >= 1e3 && value < 1e15;
  return every_digit ? format_exact(std::llround(value)) : fmt::format("{:.4g}", value);
}

std::string percent(std::optional<double> share) {
  return share ? fmt::format("{:.1f}%", 100 * *share) : "-";
}

std::string place(const Origin& origin) {
  return fmt::format("{}:{}", std::filesystem::path(origin.source).filename().string(),
                     origin.line);
}

std::string table_of_rows(const Validation& validation) {
  std::vector<Cells> table{{"row", "group", "key", "measured", "simulated", "error"}};
  for (const Comparison& row : validation.rows) {
    table.push_back({place(row.origin), row.group, row.key, figure(row.measured),
                     row.failed() ? "-" : figure(row.simulated),
                     row.failed() ? "failed" : fmt::format("{:+.1f}%", 100 * row.error())});
  }
  return aligned(table, /*text_columns=*/3);
}

std::string table_of_groups(const Validation& validation) {
  auto groups = validation.groups();
  groups.emplace_back("all", validation.summary());
  std::vector<Cells> table{{"group", "rows", "failed", "mean error", "worst error"}};
  for (const auto& [name, summary] : groups) {
    table.push_back({name, format_exact(summary.rows), format_exact(summary.failed),
                     percent(summary.mean_abs_error), percent(summary.max_abs_error)});
  }
  return aligned(table, /*text_columns=*/1);
}

/// Each failure, led by its row unless it names that already.
std::string failures(const Validation& validation) {
  std::string text;
  for (const Comparison& row : validation.rows) {
    if (!row.failed()) continue;
    Finding finding = row.failure;
    const std::string where = fmt::format("{}:{}: ", row.origin.source, row.origin.line);
    if (!finding.message.starts_with(where)) finding.message.insert(0, where);
    text += text_of(finding);
  }
  return text;
}

Validation validate_with_progress(const Arguments& arguments) {
  std::vector<MeasuredRun> runs;
  for (const std::string& table : arguments.tables) {
    std::ranges::move(read_measurements(table), std::back_inserter(runs));
  }
  for (MeasuredRun& run : runs) run.overrides = arguments.settings;
  defer_interrupts();
  ProgressBar bar;
  return validate(runs, {.threads = arguments.threads,
                         .on_progress = [&](const Progress& now) { bar.show(now); },
                         .interrupted = interrupt_requested});
}

}  // namespace

Status validate_tables(const Arguments& arguments, bool json) {
  const std::filesystem::path folder = arguments.report_dir;
  ModelDir claimed(folder);
  if (!folder.empty()) {
    claimed.claim();
    refuse_to_replace_newer(folder / kValidationFile, kResultFormatVersion);
  }
  const Validation validation = validate_with_progress(arguments);
  Result storing;
  std::string page;
  try_to_store(storing, [&] {
    if (folder.empty()) return;
    write_file(folder / kValidationFile, to_json(validation));
    page = write_report(folder);
  });
  std::cout << (json ? to_json(validation)
                     : table_of_rows(validation) + '\n' + table_of_groups(validation));
  std::cerr << failures(validation);
  if (lacks_files(storing)) {
    std::cerr << text_of(storing.findings.back());
    return Status::bad_input;
  }
  if (!json && !page.empty()) std::cout << "\nreport: " << page << '\n';
  if (validation.interrupted) return Status::interrupted;

  const ErrorSummary summary = validation.summary();
  if (std::ranges::count(validation.rows, Status::bad_input, &Comparison::status) == summary.rows) {
    return Status::bad_input;
  }
  if (arguments.tolerance && summary.mean_abs_error > arguments.tolerance) {
    std::cerr << fmt::format("the mean error, {:.3g}%, is above the tolerance of {:.3g}%\n",
                             100 * *summary.mean_abs_error, 100 * *arguments.tolerance);
    return Status::rejected;
  }
  return summary.failed > 0 ? Status::rejected : Status::ok;
}

}  // namespace wafersim
