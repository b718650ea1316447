#include "cli/study/objectives.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/nearest.h"
#include "base/text.h"
#include "cli/study/pareto.h"

namespace wafersim {
namespace {

/// A result's numbers, which a study must know before it has run a point. A name that ends in a dot
/// stands for all that are below it.
constexpr std::string_view kResultNumbers[] = {"batch_size",
                                               "model.parameters",
                                               "model.flops_per_sample",
                                               "model.tokens_per_sample",
                                               "model.expert_capacity",
                                               "model.weight_sparsity",
                                               "kernel.flops",
                                               "mapping.pes_used",
                                               "mapping.pes_available",
                                               "mapping.systems",
                                               "mapping.panels",
                                               "mapping.micro_batch",
                                               "mapping.micro_batches",
                                               "mapping.stages",
                                               "performance.steps",
                                               "performance.cycles",
                                               "performance.seconds",
                                               "performance.cycles_per_step",
                                               "performance.fill_cycles",
                                               "performance.samples_per_second",
                                               "performance.tokens_per_second",
                                               "performance.flops_per_second",
                                               "performance.dense_flops_per_second",
                                               "performance.peak_flops_per_second",
                                               "performance.utilization",
                                               "performance.chip_utilization",
                                               "performance.bottleneck_share",
                                               "performance.lane_bound_cycles",
                                               "performance.cycles_bound_by.",
                                               "performance.busiest_pe.",
                                               "performance.slowest_stage.",
                                               "fabric.flit_hops",
                                               "fabric.flit_hops_per_step",
                                               "fabric.mean_packet_latency",
                                               "fabric.accepted_rate",
                                               "validated.runs",
                                               "validated.mean_error",
                                               "validated.worst_error",
                                               "memory.peak_bytes_per_pe",
                                               "memory.capacity_bytes_per_pe",
                                               "memory.total_bytes",
                                               "memory.store_bytes",
                                               "memory.hbm_capacity_bytes",
                                               "memory.by_kind.",
                                               "numerics.final_loss",
                                               "numerics.accuracy",
                                               "numerics.eval_loss",
                                               "numerics.eval_accuracy",
                                               "numerics.overflows",
                                               "numerics.underflows",
                                               "numerics.nans",
                                               "numerics.skipped_steps",
                                               "numerics.loss_scale",
                                               "energy.watts",
                                               "energy.idle_watts",
                                               "energy.joules",
                                               "energy.joules_per_sample",
                                               "energy.joules_per_step",
                                               "energy.flops_per_joule",
                                               "energy.by_event.",
                                               "energy.idle.",
                                               "area.mm2",
                                               "area.tile_mm2",
                                               "area.tile."};

std::optional<Costs> costs_of(std::span<const Objective> objectives, const PointsTable& table,
                              const PointsTable::Row& row) {
  if (row.status != Status::ok) return std::nullopt;
  Costs costs;
  for (const auto& [key, maximize] : objectives) {
    const Json value = table.value(row, key);
    if (!value.is_number()) return std::nullopt;
    costs.push_back(value.get<double>() * (maximize ? -1 : 1));
  }
  return costs;
}

}  // namespace

std::string read_number_key(const Setting& setting, std::span<const std::string> varied) {
  std::string key = setting.text();
  std::vector<std::string_view> known(varied.begin(), varied.end());
  known.insert(known.end(), std::begin(kResultNumbers), std::end(kResultNumbers));
  const auto names_it = [&](std::string_view name) {
    return name.ends_with('.') ? key.starts_with(name) : key == name;
  };
  if (std::ranges::any_of(known, names_it)) return key;
  setting.refuse(in_quotes(key) + " is neither a number in a study's table nor a varied key",
                 nearest(key, known) ? suggest(key, known)
                                     : "name one such as performance.samples_per_second");
}

std::vector<Objective> read_objectives(Section objectives, std::span<const std::string> varied) {
  std::vector<Objective> all;
  for (const bool maximize : {true, false}) {
    const auto named = objectives.find(maximize ? "maximize" : "minimize");
    if (!named) continue;
    for (const Setting& item : named->is_list() ? named->items() : std::vector{*named}) {
      std::string key = read_number_key(item, varied);
      if (std::ranges::count(all, key, &Objective::key) > 0) {
        item.refuse(in_quotes(key) + " is an objective already", "name it once");
      }
      all.push_back({std::move(key), maximize});
    }
  }
  objectives.finish();
  return all;
}

std::vector<Objective> usual_objectives(const PointsTable& table) {
  const auto has = [&](const char* key) { return std::ranges::count(table.figure_keys, key) > 0; };
  if (has("fabric.accepted_rate")) {
    return {{"fabric.accepted_rate", true}, {"fabric.mean_packet_latency"}};
  }
  if (has("kernel.flops")) return {{"performance.cycles"}, {"energy.watts"}};
  return {{"performance.samples_per_second", true}, {"energy.watts"}};
}

void mark_pareto_front(std::span<const Objective> objectives, PointsTable& table) {
  std::vector<PointsTable::Row*> entrants;
  std::vector<Costs> costs;
  for (PointsTable::Row& row : table.rows) {
    auto own = costs_of(objectives, table, row);
    if (!own) continue;
    entrants.push_back(&row);
    costs.push_back(*std::move(own));
  }
  const std::vector<bool> on_front = on_pareto_front(costs);
  for (size_t i = 0; i < entrants.size(); ++i) entrants[i]->pareto = on_front[i];
}

}  // namespace wafersim
