#include "cli/chip_table.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "cli/columns.h"
#include "cli/energy_lines.h"
#include "cli/summary.h"
#include "cli/words.h"

namespace wafersim {
namespace {

/// More would not fit the width of a terminal, so they go into a further table.
constexpr size_t kMostChipsAbreast = 4;

int systems_of(const Result& result) {
  return result.mapping ? result.mapping->sharing.systems : 1;
}

// Each of these gives one cell of a chip's column, or nothing if its result did not get so far.

/// As `--arch` takes it.
std::string chip(const Result& result) {
  const std::string name = as_utf8(result.subject.value().arch);
  return systems_of(result) > 1 ? fmt::format("{}:{}", name, systems_of(result)) : name;
}

std::string status(const Result& result) { return text_of(result.status); }

std::string chips(const Result& result) {
  return result.model && result.mapping ? format_exact(systems_of(result)) : "";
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

std::string tokens(const Result& result) {
  const auto rate = result.tokens_per_second();
  return rate ? format_rate(*rate, "tokens") : "";
}

std::string throughput_of_each(const Result& result) {
  if (!result.model || !result.performance) return {};
  return format_rate(result.performance->samples_per_second / systems_of(result), "samples");
}

std::string step_time(const Result& result) {
  if (!result.performance) return {};
  const Result::Performance& figures = *result.performance;
  return format_seconds(result.model ? double(result.model->batch_size) / figures.samples_per_second
                                     : figures.seconds);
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
  return total + (result.mapping.value().execution == Execution::tiled ? " HBM" : " SRAM");
}

std::string store_cell(const Result& result) {
  const int64_t bytes = result.memory ? result.memory->use.store_bytes : 0;
  return bytes > 0 ? format_bytes(static_cast<double>(bytes)) : "";
}

std::string power(const Result& result) {
  return result.energy ? format_in_si(result.energy->watts(), "W") : "";
}

std::string energy_cell(const Result& result) { return result.energy ? energy_spent(result) : ""; }

std::string loss(const Result& result) {
  if (!result.numerics || !result.numerics->final_loss) return {};
  return fmt::format("{:.4g}", *result.numerics->final_loss);
}

template <int64_t NumericCounts::* kCount>
std::string count_cell(const Result& result) {
  return result.numerics ? format_exact(result.numerics->counts.*kCount) : "";
}

std::string skipped_steps(const Result& result) {
  const auto steps = result.numerics ? result.numerics->skipped_steps : std::nullopt;
  return steps ? format_exact(*steps) : "";
}

std::string validated_cell(const Result& result) {
  if (!result.standing) return {};
  return result.standing->is_inside() ? "yes" : "no";
}

struct Figure {
  const char* label;
  std::string (*cell)(const Result&);
};

constexpr Figure kFigures[] = {{"", chip},
                               {"status", status},
                               {"chips", chips},
                               {"precision", precision},
                               {"throughput", throughput},
                               {"  in tokens", tokens},
                               {"  of one chip", throughput_of_each},
                               {"a step takes", step_time},
                               {"utilization", utilization},
                               {"bound by", bottleneck_cell},
                               {"memory of a chip", memory_cell},
                               {"weight store", store_cell},
                               {"power of all", power},
                               {"energy", energy_cell},
                               {"loss", loss},
                               {"overflows", count_cell<&NumericCounts::overflows>},
                               {"underflows", count_cell<&NumericCounts::underflows>},
                               {"NaNs", count_cell<&NumericCounts::nans>},
                               {"skipped steps", skipped_steps},
                               {"validated", validated_cell}};

/// Without the rows that no chip fills.
std::string table(std::span<const Result> runs) {
  const bool has_cluster =
      std::ranges::any_of(runs, [](const Result& run) { return systems_of(run) > 1; });
  std::vector<Cells> rows;
  for (const auto& [label, cell] : kFigures) {
    if (cell == throughput_of_each && !has_cluster) continue;
    Cells cells;
    for (const Result& run : runs) cells.push_back(cell(run));
    if (std::ranges::all_of(cells, &std::string::empty)) continue;
    std::ranges::replace(cells, std::string(), std::string("-"));
    cells.insert(cells.begin(), label);
    rows.push_back(std::move(cells));
  }
  return aligned(rows);
}

std::string tables(std::span<const Result> runs) {
  std::string text;
  for (size_t first = 0; first < runs.size(); first += kMostChipsAbreast) {
    text += '\n' + table(runs.subspan(first, std::min(kMostChipsAbreast, runs.size() - first)));
  }
  return text;
}

/// The same work, which makes the columns comparable.
std::string heading(std::span<const Result> runs) {
  const std::string& name = runs.front().subject.value().workload;
  const auto read =
      std::ranges::find_if(runs, [](const Result& run) { return run.model.has_value(); });
  if (read == runs.end()) return name + '\n';
  const Result::Model& model = read->model.value();
  return fmt::format(
      "{}: {}, batch {}{}\n", name, kModeNames[size_t(model.mode)], format_exact(model.batch_size),
      model.tokens_per_sample ? " of " + counted(*model.tokens_per_sample, "token") : "");
}

std::string trust(std::span<const Result> runs) {
  std::string text;
  for (const Result& run : runs) {
    if (!run.standing) continue;
    const Standing& standing = *run.standing;
    text += fmt::format("\n{} is {} the validated range\n", chip(run),
                        standing.is_inside() ? "inside" : "outside");
    for (const std::string& reason : standing.outside_because)
      text += fmt::format("  {}\n", reason);
    if (standing.error) text += fmt::format("  {}\n", error_in_words(standing));
  }
  return text;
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
  return heading(runs) + tables(runs) + trust(runs) + findings(runs) + files(runs);
}

}  // namespace wafersim
