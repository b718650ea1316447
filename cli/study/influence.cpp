#include "cli/study/influence.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

namespace wafersim {
namespace {

/// Smaller differences in an objective are only rounding.
constexpr double kLeastRelativeSpread = 1e-9;

struct Observation {
  const PointsTable::Row* row;
  double deviation;  ///< From the objective's mean.
};

struct Group {
  double count = 0;
  double sum = 0;  ///< Of deviations.
};

/// Empty if the objective is the same throughout.
std::vector<Observation> observations_of(const PointsTable& table, const std::string& objective) {
  std::vector<Observation> all;
  for (const PointsTable::Row& row : table.rows) {
    const Json value = table.value(row, objective);
    if (row.status == Status::ok && value.is_number()) all.push_back({&row, value});
  }
  if (all.empty()) return {};
  const auto [least, most] = std::ranges::minmax(all, {}, &Observation::deviation);
  if (most.deviation - least.deviation <= kLeastRelativeSpread * std::abs(most.deviation))
    return {};
  double sum = 0;
  for (Observation& each : all) {
    if (least.deviation > 0) each.deviation = std::log(each.deviation);
    sum += each.deviation;
  }
  for (Observation& each : all) each.deviation -= sum / double(all.size());
  return all;
}

/// Joins neighbours, until there are at most about so many groups.
std::vector<Group> groups_by_key(const std::vector<Observation>& all, size_t key, size_t most) {
  std::map<Json, Group> by_value;
  for (const auto& [row, deviation] : all) {
    Group& group = by_value[row->settings[key]];
    ++group.count;
    group.sum += deviation;
  }
  std::vector<Group> groups(std::min(by_value.size(), most));
  size_t place = 0;
  for (const auto& [value, group] : by_value) {
    Group& joined = groups[place++ * groups.size() / by_value.size()];
    joined.count += group.count;
    joined.sum += group.sum;
  }
  return groups;
}

/// In a sample, few points share a value and their means differ by chance. So values are pooled,
/// and what chance would explain is taken off.
double share_of_key(const std::vector<Observation>& all, size_t key, bool sampled) {
  const auto count = double(all.size());
  const auto groups = groups_by_key(all, key, sampled ? size_t(std::sqrt(count)) : all.size());
  double explained = 0;
  for (const Group& group : groups) explained += group.sum * group.sum / group.count;
  double total = 0;
  for (const Observation& each : all) total += each.deviation * each.deviation;
  double left = 1 - explained / total;
  if (sampled) left *= (count - 1) / (count - double(groups.size()));
  // Four digits, so that the same study gives the same file with any library's logarithm.
  return std::round(std::clamp(1 - left, 0.0, 1.0) * 1e4) / 1e4;
}

}  // namespace

std::vector<Influence> influences_in(const FinishedStudy& study) {
  const std::vector<std::string>& varied = study.points.varied;
  std::vector<Influence> influences;
  for (const Objective& objective : study.objectives) {
    const std::vector<Observation> all = observations_of(study.points, objective.key);
    if (all.empty() || std::ranges::count(varied, objective.key) > 0) continue;
    const auto first = std::ssize(influences);
    for (size_t key = 0; key < varied.size(); ++key) {
      influences.push_back({objective.key, varied[key], share_of_key(all, key, study.sampled)});
    }
    std::ranges::stable_sort(influences.begin() + first, influences.end(), std::greater(),
                             &Influence::share);
  }
  return influences;
}

}  // namespace wafersim
