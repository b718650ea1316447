#include "cli/study/collect.h"

#include <algorithm>

#include "cli/study/influence.h"
#include "cli/study/objectives.h"

namespace wafersim {
namespace {

/// Each new key goes after the one that precedes it in its result, so the columns keep that order
/// even if the first points got only part of the way.
void merge_columns(const Json& figures, std::vector<std::string>& columns) {
  auto after = columns.begin();
  for (const auto& item : figures.items()) {
    auto place = std::find(after, columns.end(), item.key());
    if (place == columns.end()) place = std::ranges::find(columns, item.key());
    after = (place == columns.end() ? columns.insert(after, item.key()) : place) + 1;
  }
}

Json cell_value(const Json& value) {
  return value.is_structured() ? Json(plain_text(value)) : value;
}

PointsTable::Row row_of_point(const PointsTable& table, const Assignments& point,
                              const PointOutcome& outcome) {
  PointsTable::Row row{std::vector<Json>(table.varied.size()), outcome.status, false,
                       outcome.reason};
  for (const auto& [key, value] : point) {
    const auto place = std::ranges::find(table.varied, key) - table.varied.begin();
    row.settings[place] = cell_value(json_value(value));
  }
  row.figures.reserve(table.figure_keys.size());
  for (const std::string& key : table.figure_keys) {
    row.figures.push_back(cell_value(outcome.figures.value(key, Json())));
  }
  return row;
}

}  // namespace

FinishedStudy collect(const Study& study, const NamedPoints& points, const PointStore& store) {
  const auto outcome_of = [&](const NamedPoint& point) {
    return store.find(point.fingerprint)
        .value_or(PointOutcome{Status::interrupted, "it was stopped"});
  };
  FinishedStudy finished = study.outline;
  PointsTable& table = finished.points;
  table.varied = study.space.keys();
  // The store is read twice, so that only one outcome is in memory at a time.
  for (const NamedPoint& point : points)
    merge_columns(outcome_of(point).figures, table.figure_keys);
  for (const std::string& key : table.varied) std::erase(table.figure_keys, key);
  for (const NamedPoint& point : points) {
    table.rows.push_back(row_of_point(table, study.space[point.index], outcome_of(point)));
  }

  if (finished.objectives.empty()) finished.objectives = usual_objectives(table);
  mark_pareto_front(finished.objectives, table);
  finished.influences = influences_in(finished);
  return finished;
}

}  // namespace wafersim
