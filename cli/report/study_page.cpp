#include <algorithm>
#include <iterator>
#include <random>
#include <utility>
#include <vector>

#include "cli/report/page_data.h"
#include "cli/study/finished_study.h"

namespace wafersim {
namespace {

/// Of each kind: on the front, and off it.
constexpr size_t kMostPointsDrawn = 10'000;
constexpr size_t kLongestReason = 200;

/// Taking every so many could miss whole values of a key, so too many are sampled at random.
std::vector<const PointsTable::Row*> points_to_draw(const PointsTable& table) {
  std::vector<const PointsTable::Row*> drawn;
  for (const bool on_front : {true, false}) {
    std::vector<const PointsTable::Row*> all;
    for (const PointsTable::Row& row : table.rows) {
      if (row.pareto == on_front) all.push_back(&row);
    }
    std::ranges::sample(all, std::back_inserter(drawn), kMostPointsDrawn, std::mt19937());
  }
  std::ranges::sort(drawn);  // Back into the table's order.
  return drawn;
}

PageData point_data(const FinishedStudy& study, const PointsTable::Row& row) {
  PageData point{{"settings", row.settings}, {"status", kStatusNames[size_t(row.status)]}};
  if (row.pareto) point["pareto"] = true;
  if (row.status != Status::ok) {
    point["reason"] = row.reason.substr(0, kLongestReason);
    return point;
  }
  for (const Objective& objective : study.objectives) {
    const Json value = study.points.value(row, objective.key);
    point["objectives"].push_back(value.is_number() ? PageData(shortened(value)) : PageData());
  }
  return point;
}

}  // namespace

PageData read_study_page(const std::filesystem::path& file) {
  const FinishedStudy study = read_finished_study(file.parent_path());
  PageData summary = summary_json(study);
  summary["front"] = summary["front"].size();
  PageData points = PageData::array();
  for (const PointsTable::Row* row : points_to_draw(study.points)) {
    points.push_back(point_data(study, *row));
  }
  return {{"kind", "study"}, {"study", std::move(summary)}, {"points", std::move(points)}};
}

}  // namespace wafersim
