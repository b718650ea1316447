#include <algorithm>
#include <cmath>
#include <optional>

#include "base/csv.h"
#include "base/text.h"
#include "base/text_file.h"
#include "session/comparison/loss_log.h"

namespace wafersim {
namespace {

constexpr std::string_view kStepNames[] = {"step",  "global_step", "trainer/global_step",
                                           "steps", "iteration",   "iter",
                                           "_step", "batch",       "epoch"};
constexpr double kMostStep = 0x1p53;

struct LossColumns {
  size_t step = 0;
  size_t loss = 1;
};

size_t find_step_column(const CsvTable& table) {
  for (const std::string_view name : kStepNames) {
    if (const auto column = table.find_column(name)) return *column;
  }
  throw InputError(table.header_origin(), "is not a loss log: no column holds the step",
                   "head two of its columns `step` and `loss`");
}

LossColumns find_columns(const CsvTable& table, std::span<const std::string> wanted) {
  if (!table.has_header() && table.columns().size() == 2) return {};
  const size_t step = find_step_column(table);
  // TensorBoard's download has one curve, under `Wall time,Step,Value`.
  const auto value = table.find_column("value");
  if (value && table.columns().size() <= 2 + size_t(table.find_column("wall_time").has_value())) {
    return {step, *value};
  }
  return {step, choose_loss(table.columns(), wanted, table.header_origin())};
}

int64_t read_step(const CsvTable& table, size_t row, size_t column) {
  const double step = table.number(row, column);
  if (step == std::trunc(step) && std::abs(step) <= kMostStep) return int64_t(step);
  throw InputError(table.origin(row), in_quotes(table.cell(row, column)) + " is not a step",
                   "count the steps in whole numbers");
}

double read_loss(const CsvTable& table, size_t row, size_t column) {
  const std::optional<double> plain = parse_decimal(table.cell(row, column));
  return plain && !std::isfinite(*plain) ? *plain : table.number(row, column);
}

/// Steps that count from the start of each epoch would pass for restarts.
void refuse_if_new_epoch(const CsvTable& table, size_t row, size_t row_before) {
  const auto epoch = table.find_column("epoch");
  if (!epoch || table.find_number(row, *epoch) <= table.find_number(row_before, *epoch)) return;
  throw InputError(table.origin(row), "the steps start again with each epoch",
                   "add a column `step` that counts through the whole run, in place of this one");
}

/// Whether the last loss has clearly fewer digits than any of the several before it.
bool ends_short(const CsvTable& table, size_t column) {
  constexpr size_t kFewestRows = 4;
  if (table.rows() < kFewestRows || column + 1 < table.columns().size()) return false;
  const size_t last = table.rows() - 1;
  if (!table.find_number(last, column)) return false;
  for (size_t row = 0; row < last; ++row) {
    const size_t length = table.cell(row, column).size();
    if (length > 0 && length < table.cell(last, column).size() + 2) return false;
  }
  return true;
}

/// Other curves may have rows of their own, in steps that do have a loss.
int64_t count_blank_steps(const CsvTable& table, LossColumns columns, const LossLog& log) {
  int64_t count = 0;
  for (size_t row = 0; row < table.rows(); ++row) {
    if (!table.cell(row, columns.loss).empty() || !table.find_number(row, columns.step)) continue;
    count += !log.losses.contains(read_step(table, row, columns.step));
  }
  return count;
}

LossLog losses_in(const CsvTable& table, LossColumns columns) {
  const std::string& step_name = table.columns()[columns.step];
  LossLog log{.name = table.columns()[columns.loss],
              .counts_epochs = lower_case(step_name) == "epoch"};
  size_t row_before = 0;
  for (size_t row = 0; row < table.rows(); ++row) {
    if (table.cell(row, columns.loss).empty()) continue;
    // A run that restarts may write its header again.
    if (table.has_header() && table.cell(row, columns.step) == step_name) continue;
    const int64_t step = read_step(table, row, columns.step);
    // A step that merely goes down may be in a table that was sorted.
    if (log.losses.contains(step)) {
      refuse_if_new_epoch(table, row, row_before);
      log.restart_at(step);
    }
    log.losses[step] = read_loss(table, row, columns.loss);
    row_before = row;
  }
  if (log.losses.empty()) {
    throw InputError(table.header_origin(), "holds no loss", "add a row for each step");
  }
  log.blank = count_blank_steps(table, columns, log);
  return log;
}

}  // namespace

LossLog read_loss_table(const std::filesystem::path& file, std::span<const std::string> wanted) {
  const std::string text = read_text_file(file, kMostCsvBytes);
  // A last line that has no end is left out if it shows that its writer was stopped in it.
  const size_t whole_lines = text.find_last_of("\r\n") + 1;
  const bool may_be_cut = whole_lines > 0 && whole_lines < text.size();
  try {
    const CsvTable table = CsvTable::parse(text, file);
    const LossColumns columns = find_columns(table, wanted);
    if (!may_be_cut || !ends_short(table, columns.loss)) return losses_in(table, columns);
  } catch (const InputError&) {
    if (!may_be_cut) throw;
  }
  const CsvTable table = CsvTable::parse(std::string_view(text).substr(0, whole_lines), file);
  LossLog log = losses_in(table, find_columns(table, wanted));
  log.cut_off = true;
  return log;
}

}  // namespace wafersim
