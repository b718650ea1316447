#include "cli/tables.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>
#include <vector>

#include "cli/columns.h"
#include "cli/words.h"

namespace wafersim {
namespace {

constexpr int kMostLayersShown = 12;
constexpr int kMostStagesShown = 6;

/// In their own order.
std::vector<size_t> busiest(const std::vector<double>& cycles, size_t most) {
  std::vector<size_t> shown(cycles.size());
  std::iota(shown.begin(), shown.end(), 0);
  std::ranges::sort(shown, {}, [&](size_t i) { return std::pair(-cycles[i], i); });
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

bool is_tiled(const Result& result) { return result.mapping->execution == Execution::tiled; }

Cells figures_of_layer(const Result& result, size_t i) {
  const Result::Layer& layer = result.layers[i];
  const Workshare& work = result.performance->step.layers[i];
  const auto& bytes = result.memory->use.layers[i];
  Cells row{format_count(layer.parameters),
            is_tiled(result) ? format_exact(layer.area.width) : size_of(layer.area),
            format_count(work.bound.total()),
            percent(layer.utilization),
            bound_of(work),
            format_bytes(total_of(bytes.on_wafer) + total_of(bytes.in_hbm))};
  if (result.mapping->execution == Execution::weight_streaming)
    row.push_back(format_bytes(total_of(bytes.in_store)));
  return row;
}

/// Layers whose rows would differ only in the name.
struct AlikeLayers {
  size_t first = 0;
  int64_t count = 0;
  Cells figures;
};

/// If there is room for every layer, each stands alone.
std::vector<AlikeLayers> group_layers(const Result& result) {
  std::vector<AlikeLayers> groups;
  std::map<Cells, size_t> group_of;
  for (size_t i = 0; i < result.layers.size(); ++i) {
    Cells figures = figures_of_layer(result, i);
    const size_t group = result.layers.size() <= kMostLayersShown
                             ? groups.size()
                             : group_of.try_emplace(figures, groups.size()).first->second;
    if (group == groups.size()) groups.push_back({i, 0, std::move(figures)});
    ++groups[group].count;
  }
  return groups;
}

}  // namespace

std::string layer_table(const Result& result) {
  const std::vector<Workshare>& shares = result.performance->step.layers;
  const std::vector<AlikeLayers> groups = group_layers(result);
  std::vector<Cells> rows{{"layer", "parameters", is_tiled(result) ? "cores" : "PEs", "cycles",
                           "utilization", "bound by", is_tiled(result) ? "in HBM" : "on wafer"}};
  if (result.mapping->execution == Execution::weight_streaming) rows[0].emplace_back("in store");

  std::vector<double> cycles;
  cycles.reserve(groups.size());
  for (const AlikeLayers& group : groups) {
    cycles.push_back(shares[group.first].bound.total() * double(group.count));
  }
  const double all_cycles = std::reduce(cycles.begin(), cycles.end());
  double other_cycles = all_cycles;
  int64_t other_layers = std::ssize(shares);
  for (const size_t i : busiest(cycles, kMostLayersShown)) {
    const auto& [first, count, figures] = groups[i];
    Cells& row = rows.emplace_back(Cells{result.layers[first].name});
    if (count > 1) row[0] += fmt::format(" and {} alike", format_exact(count - 1));
    row.insert(row.end(), figures.begin(), figures.end());
    other_cycles -= cycles[i];
    other_layers -= count;
  }
  if (other_layers == 0) return aligned(rows);
  return aligned(rows) + fmt::format("  and {}, with {} of all the cycles\n",
                                     counted(other_layers, "other layer"),
                                     percent(std::max(other_cycles, 0.0) / all_cycles));
}

std::string stage_table(const Result& result) {
  const std::vector<Workshare>& shares = result.performance->step.zones;
  std::vector<Cells> rows{{"stage", "PEs", "arithmetic", "cycles", "bound by"}};
  std::vector<double> cycles(shares.size());
  std::ranges::transform(shares, cycles.begin(),
                         [](const auto& work) { return work.bound.total(); });
  for (const size_t i : busiest(cycles, kMostStagesShown)) {
    const Result::Stage& stage = result.stages[i];
    rows.push_back({name_of_stage(result, stage), size_of(stage.area),
                    format_count(shares[i].arithmetic), format_count(shares[i].bound.total()),
                    bound_of(shares[i])});
  }
  if (shares.size() <= kMostStagesShown) return aligned(rows);
  return aligned(rows) + fmt::format("  and {}, none slower than these\n",
                                     counted(std::ssize(shares) - kMostStagesShown, "other stage"));
}

}  // namespace wafersim
