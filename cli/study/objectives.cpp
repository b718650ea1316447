#include "cli/study/objectives.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/nearest.h"
#include "base/text.h"
#include "cli/study/pareto.h"
#include "cli/study/point.h"

namespace wafersim {
namespace {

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
  static const std::vector<std::string> numbers = keys_of_numbers();
  std::vector<std::string_view> known(varied.begin(), varied.end());
  known.insert(known.end(), numbers.begin(), numbers.end());
  if (std::ranges::count(known, key) > 0) return key;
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
