#include "session/comparison/study_gate.h"

#include <map>
#include <string>
#include <utility>

#include "session/comparison/gate.h"

namespace wafersim {
namespace {

using PointSettings = std::map<std::string, Json>;

PointSettings settings_of(const PointsTable& table, const PointsTable::Row& row) {
  PointSettings settings;
  for (size_t i = 0; i < table.varied.size(); ++i) {
    if (!row.settings[i].is_null()) settings[table.varied[i]] = row.settings[i];
  }
  return settings;
}

Json status_name(const PointsTable::Row& row) { return kStatusNames[size_t(row.status)]; }

StoredResult result_in(const PointsTable& table, const PointsTable::Row& row) {
  StoredResult result{row.status, {{"status", status_name(row)}, {"pareto", row.pareto}}};
  for (size_t i = 0; i < table.figure_keys.size(); ++i) {
    result.values.emplace_back(table.figure_keys[i], row.figures[i]);
  }
  return result;
}

}  // namespace

std::vector<KeyDifference> compare_studies(const PointsTable& base, const PointsTable& next,
                                           Tolerance tolerance) {
  std::multimap<PointSettings, const PointsTable::Row*> unpaired;
  for (const PointsTable::Row& row : next.rows) unpaired.emplace(settings_of(next, row), &row);

  std::vector<KeyDifference> differences;
  for (const PointsTable::Row& row : base.rows) {
    const PointSettings settings = settings_of(base, row);
    const auto other = unpaired.lower_bound(settings);
    if (other == unpaired.end() || other->first != settings) {
      differences.push_back(
          {"status", status_name(row), {}, tolerance.has_value(), base.label(row)});
      continue;
    }
    for (KeyDifference& difference :
         compare_results(result_in(base, row), result_in(next, *other->second), tolerance)) {
      difference.point = base.label(row);
      differences.push_back(std::move(difference));
    }
    unpaired.erase(other);
  }
  for (const auto& [settings, row] : unpaired) {
    differences.push_back({"status", {}, status_name(*row), false, next.label(*row)});
  }
  return differences;
}

}  // namespace wafersim
