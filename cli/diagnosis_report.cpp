#include "cli/diagnosis_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "cli/columns.h"
#include "cli/words.h"

namespace wafersim {
namespace {

constexpr size_t kMostLayersProfiled = 10;

std::string figure_or_nan(double value) {
  return std::isnan(value) ? "NaN" : fmt::format("{:.4g}", value);
}

std::string error_of(double relative) {
  if (!std::isfinite(relative)) return "not finite";
  return relative > 10 ? "over 1000%" : percent(relative);
}

/// The layers with the least headroom and any with a fault, in their own order.
std::vector<size_t> layers_to_show(const Diagnosis& diagnosis, Quantity quantity) {
  const auto headroom = [&](size_t layer) {
    const bool has_fault = std::ranges::count(diagnosis.faults, int(layer), &Fault::layer) > 0;
    const double bits = diagnosis.layers[layer][quantity].headroom_bits.value_or(
        std::numeric_limits<double>::infinity());
    return std::pair(!has_fault, bits);
  };
  std::vector<size_t> shown(diagnosis.layers.size());
  std::iota(shown.begin(), shown.end(), 0);
  std::erase_if(shown,
                [&](size_t layer) { return diagnosis.layers[layer][quantity].error.count == 0; });
  std::ranges::stable_sort(shown, {}, headroom);
  shown.resize(std::min(shown.size(), kMostLayersProfiled));
  std::ranges::sort(shown);
  return shown;
}

std::string layer_table(const Result& result, Quantity quantity) {
  const std::vector<size_t> shown = layers_to_show(*result.diagnosis, quantity);
  if (shown.empty()) return {};
  std::vector<Cells> rows{{std::string(name_of(quantity)), "largest", "headroom", "inherited",
                           "added", "overflows", "underflows", "NaNs"}};
  for (const size_t layer : shown) {
    const Profile& profile = result.diagnosis->layers[layer][quantity];
    const NumericCounts& counts = result.layers[layer].counts[quantity];
    rows.push_back(
        {result.layers[layer].name, figure_or_nan(profile.error.reference_largest),
         profile.headroom_bits ? fmt::format("{:.1f} bits", *profile.headroom_bits) : "-",
         error_of(profile.inherited.relative()), error_of(profile.added.relative()),
         format_count(double(counts.overflows)), format_count(double(counts.underflows)),
         format_count(double(counts.nans))});
  }
  const bool is_cut = shown.size() == kMostLayersProfiled && result.layers.size() > shown.size();
  return aligned(rows) + (is_cut ? "  (those with the least headroom; --json has all)\n" : "");
}

std::string format_table(const Diagnosis& diagnosis) {
  const FormatTrial& first = diagnosis.formats.front();
  std::vector<Cells> rows{{fmt::format("step {} in", diagnosis.formats_step), "output error"}};
  if (first.loss) rows[0].emplace_back("loss");
  if (first.update_error) rows[0].emplace_back("update error");
  rows[0].insert(rows[0].end(), {"overflows", "underflows", "NaNs"});
  for (const FormatTrial& trial : diagnosis.formats) {
    Cells& row = rows.emplace_back(Cells{trial.policy, error_of(trial.output_error)});
    if (trial.loss) row.push_back(figure_or_nan(*trial.loss));
    if (trial.update_error) row.push_back(error_of(*trial.update_error));
    for (const int64_t count :
         {trial.counts.overflows, trial.counts.underflows, trial.counts.nans}) {
      row.push_back(format_count(double(count)));
    }
  }
  return aligned(rows);
}

}  // namespace

std::vector<std::string> diagnosis_tables(const Result& result) {
  std::vector<std::string> tables;
  for (const Quantity quantity : kQuantities) {
    // Weights are seldom the trouble, so they are shown only if they are.
    const auto is_sound = [&](const Result::Layer& layer) {
      return !left_range(layer.counts[quantity]);
    };
    if (quantity == Quantity::weights && std::ranges::all_of(result.layers, is_sound)) continue;
    tables.push_back(layer_table(result, quantity));
  }
  if (!result.diagnosis->formats.empty()) tables.push_back(format_table(*result.diagnosis));
  std::erase(tables, "");
  return tables;
}

}  // namespace wafersim
