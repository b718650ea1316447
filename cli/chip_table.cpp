#include "cli/chip_table.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "cli/columns.h"
#include "cli/energy_lines.h"
#include "cli/summary.h"
#include "cli/words.h"

namespace wafersim {
namespace {

// Each of these gives one cell of a chip's row, or nothing if its result did not get so far.

std::string chip(const Result& result) { return as_utf8(result.subject.value().arch); }

std::string status(const Result& result) { return text_of(result.status); }

std::string fits(const Result& result) {
  if (result.status == Status::does_not_fit) return "no";
  return result.mapping ? "yes" : "";
}

std::string precision(const Result& result) {
  if (result.kernel) return name_of(result.kernel->format);
  return result.model ? result.model->policy : "";
}

std::string throughput(const Result& result) {
  if (result.delivery)
    return fmt::format("{:.3g} flits/node/cycle", result.delivery->figures.accepted_rate);
  if (!result.performance) return {};
  return result.model ? format_rate(result.performance->samples_per_second, "samples")
                      : format_rate(result.performance->flops_per_second, "FLOP");
}

std::string kernel_time(const Result& result) {
  return result.kernel && result.performance ? format_seconds(result.performance->seconds) : "";
}

std::string utilization(const Result& result) {
  return result.performance ? percent(result.performance->chip_utilization) : "";
}

std::string bottleneck_cell(const Result& result) {
  return std::string(result.performance ? name_of(result.performance->step.bottleneck) : "");
}

std::string memory_cell(const Result& result) {
  if (!result.memory) return {};
  const MemoryUse& use = result.memory->use;
  const std::string total = format_bytes(static_cast<double>(use.total_bytes));
  if (result.mapping.value().execution == Execution::tiled) return total + " HBM";
  if (use.store_bytes == 0) return total + " SRAM";
  return fmt::format("{} SRAM + {} store", total,
                     format_bytes(static_cast<double>(use.store_bytes)));
}

std::string power(const Result& result) {
  return result.energy ? format_in_si(result.energy->watts(), "W") : "";
}

std::string energy_cell(const Result& result) { return result.energy ? energy_spent(result) : ""; }

std::string loss(const Result& result) {
  if (!result.numerics || !result.numerics->final_loss) return {};
  return fmt::format("{:.4g}", *result.numerics->final_loss);
}

std::string numerics_cell(const Result& result) {
  if (!result.numerics) return {};
  const NumericCounts& counts = result.numerics->counts;
  std::vector<std::string> parts;
  const auto add = [&](int64_t count, std::string_view noun) {
    if (count > 0) parts.push_back(counted(count, noun));
  };
  add(counts.overflows, "overflow");
  add(counts.underflows, "underflow");
  add(counts.nans, "NaN");
  add(result.numerics->skipped_steps.value_or(0), "skipped step");
  return parts.empty() ? "clean" : fmt::format("{}", fmt::join(parts, ", "));
}

std::string rules(const Result& result) {
  std::vector<std::string_view> names;
  for (const Finding& finding : result.findings) {
    if (std::ranges::count(names, finding.rule) == 0) names.push_back(finding.rule);
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

struct Column {
  const char* heading;
  std::string (*cell)(const Result&);
};

constexpr size_t kTextColumns = 2;
constexpr std::array<Column, 14> kColumns{{{"chip", chip},
                                           {"status", status},
                                           {"fits", fits},
                                           {"precision", precision},
                                           {"time", kernel_time},
                                           {"throughput", throughput},
                                           {"utilization", utilization},
                                           {"bound by", bottleneck_cell},
                                           {"memory", memory_cell},
                                           {"power", power},
                                           {"energy", energy_cell},
                                           {"loss", loss},
                                           {"numerics", numerics_cell},
                                           {"findings", rules}}};

/// Without the columns that no chip fills.
std::string table(std::span<const Result> runs) {
  std::vector<Cells> rows(runs.size() + 1);
  for (const auto& [heading, cell] : kColumns) {
    Cells cells;
    for (const Result& run : runs) cells.push_back(cell(run));
    if (std::ranges::all_of(cells, &std::string::empty)) continue;
    rows[0].emplace_back(heading);
    for (size_t i = 0; i < cells.size(); ++i)
      rows[i + 1].push_back(cells[i].empty() ? "-" : cells[i]);
  }
  return aligned(rows, kTextColumns);
}

/// Each once, after the names of the chips that have it.
std::string findings(std::span<const Result> runs) {
  using Shared = std::pair<std::string, std::vector<std::string>>;
  std::vector<Shared> all;
  for (const Result& run : runs) {
    for (const Finding& finding : run.findings) {
      const std::string text = text_of(finding);
      const auto known = std::ranges::find(all, text, &Shared::first);
      (known == all.end() ? all.emplace_back(Shared{text, {}}) : *known)
          .second.push_back(chip(run));
    }
  }
  std::string text;
  for (const auto& [finding, chips] : all)
    text += fmt::format("\n{}: {}", fmt::join(chips, ", "), finding);
  return text;
}

std::string files(std::span<const Result> runs) {
  const auto stored =
      std::ranges::find_if(runs, [](const Result& run) { return run.files.result.has_value(); });
  if (stored == runs.end()) return {};
  const std::filesystem::path folder = stored->files.result.value().parent_path().parent_path();
  return fmt::format("\neach chip's files are in {}\n", (folder / "<chip>").string());
}

}  // namespace

std::string chip_table(std::span<const Result> runs) {
  return fmt::format("{} on {}\n\n", runs.front().subject.value().workload,
                     counted(std::ssize(runs), "chip")) +
         table(runs) + findings(runs) + files(runs);
}

}  // namespace wafersim
