#include "cli/tables.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "cli/words.h"

namespace wafersim {
namespace {

constexpr int kMostLayersShown = 12;
constexpr int kMostStagesShown = 6;

using Row = std::vector<std::string>;

/// The first column is set to the left, and the others to the right.
std::string laid_out(const std::vector<Row>& rows) {
  std::vector<size_t> widths(rows[0].size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    text += fmt::format("  {:<{}}", row[0], widths[0]);
    for (size_t i = 1; i < row.size(); ++i) text += fmt::format("  {:>{}}", row[i], widths[i]);
    text += '\n';
  }
  return text;
}

/// In their own order.
std::vector<size_t> busiest(const std::vector<Workshare>& shares, size_t most) {
  std::vector<size_t> shown(shares.size());
  std::iota(shown.begin(), shown.end(), 0);
  std::ranges::sort(shown, {}, [&](size_t i) { return std::pair(-shares[i].bound.total(), i); });
  shown.resize(std::min(shown.size(), most));
  std::ranges::sort(shown);
  return shown;
}

std::string size_of(const Rect& area) {
  return area.empty() ? "-" : fmt::format("{} x {}", area.width, area.height);
}

std::string bound_of(const Workshare& work) {
  return work.bound.total() > 0 ? std::string(name_of(work.bound.largest())) : "-";
}

std::string name_of_stage(const Result& result, const Result::Stage& stage) {
  if (stage.layers.empty()) return "-";
  const std::string& first = result.layers[stage.layers.front()].name;
  return stage.layers.size() == 1 ? first
                                  : first + " to " + result.layers[stage.layers.back()].name;
}

}  // namespace

std::string layer_table(const Result& result) {
  const std::vector<Workshare>& shares = result.performance->step.layers;
  const MemoryUse& use = result.memory->use;
  const bool has_store = result.mapping->execution == Execution::weight_streaming;
  std::vector<Row> rows{
      {"layer", "parameters", "PEs", "cycles", "utilization", "bound by", "on wafer"}};
  if (has_store) rows[0].emplace_back("in store");

  double all_cycles = 0;
  for (const Workshare& share : shares) all_cycles += share.bound.total();
  double other_cycles = all_cycles;
  for (const size_t i : busiest(shares, kMostLayersShown)) {
    const Result::Layer& layer = result.layers[i];
    rows.push_back({layer.name, format_count(layer.parameters), size_of(layer.area),
                    format_count(shares[i].bound.total()), percent(layer.utilization),
                    bound_of(shares[i]), format_bytes(total_of(use.layers[i].on_wafer))});
    if (has_store) rows.back().push_back(format_bytes(total_of(use.layers[i].in_store)));
    other_cycles -= shares[i].bound.total();
  }
  if (shares.size() <= kMostLayersShown) return laid_out(rows);
  return laid_out(rows) + fmt::format("  and {} with no more work each, and {} of all the cycles\n",
                                      counted(std::ssize(shares) - kMostLayersShown, "layer"),
                                      percent(std::max(other_cycles, 0.0) / all_cycles));
}

std::string stage_table(const Result& result) {
  const std::vector<Workshare>& shares = result.performance->step.zones;
  std::vector<Row> rows{{"stage", "PEs", "arithmetic", "cycles", "bound by"}};
  for (const size_t i : busiest(shares, kMostStagesShown)) {
    const Result::Stage& stage = result.stages[i];
    rows.push_back({name_of_stage(result, stage), size_of(stage.area),
                    format_count(shares[i].arithmetic), format_count(shares[i].bound.total()),
                    bound_of(shares[i])});
  }
  if (shares.size() <= kMostStagesShown) return laid_out(rows);
  return laid_out(rows) + fmt::format("  and {} with no more work each\n",
                                      counted(std::ssize(shares) - kMostStagesShown, "stage"));
}

}  // namespace wafersim
