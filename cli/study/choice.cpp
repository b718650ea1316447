#include "cli/study/choice.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "cli/study/objectives.h"

namespace wafersim {
namespace {

constexpr double kUsualShortfall = 0.01;

}  // namespace

Choice read_choice(const Setting& setting, std::span<const std::string> varied) {
  Section section(setting);
  const auto smallest = section.find("smallest");
  const auto largest = section.find("largest");
  const double within = section.number("within", kUsualShortfall, 0, 1);
  section.finish();
  if (smallest.has_value() == largest.has_value()) {
    setting.refuse("expected one of `smallest` and `largest`",
                   "write it like {smallest: arch.pe.sram_bytes, within: 0.01}");
  }
  return {read_number_key(smallest ? *smallest : *largest, varied), largest.has_value(), within};
}

std::optional<Chosen> chosen_in(const FinishedStudy& study) {
  if (!study.choice) return std::nullopt;
  using Row = PointsTable::Row;
  const Choice& choice = *study.choice;
  const Objective& objective = study.objectives.front();
  // In both, less is better. A point without the number has NaN, which is less than nothing.
  const auto signed_value = [&](const Row& row, const std::string& key, bool more_is_better) {
    const Json value = study.points.value(row, key);
    return value.is_number() ? value.get<double>() * (more_is_better ? -1 : 1) : std::nan("");
  };
  const auto size = [&](const Row& row) { return signed_value(row, choice.key, choice.largest); };
  const auto cost = [&](const Row* row) {
    return signed_value(*row, objective.key, objective.maximize);
  };

  std::vector<const Row*> candidates;
  for (const Row& row : study.points.rows) {
    if (row.status == Status::ok && !std::isnan(size(row) + cost(&row))) candidates.push_back(&row);
  }
  if (candidates.empty()) return std::nullopt;
  const Row* best = std::ranges::min(candidates, {}, cost);
  const double limit = cost(best) + choice.within * std::abs(cost(best));
  std::erase_if(candidates, [&](const Row* row) { return cost(row) > limit; });
  const Row* point = std::ranges::min(
      candidates, {}, [&](const Row* row) { return std::pair(size(*row), cost(row)); });
  const auto is_beyond = [&](const Row& row) { return size(row) < size(*point); };
  return Chosen{point, best, std::ranges::none_of(study.points.rows, is_beyond)};
}

}  // namespace wafersim
