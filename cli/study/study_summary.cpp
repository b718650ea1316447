#include "cli/study/study_summary.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <functional>
#include <set>
#include <utility>
#include <vector>

#include "cli/columns.h"
#include "cli/study/choice.h"
#include "cli/study/figure_text.h"
#include "cli/summary.h"
#include "cli/words.h"

namespace wafersim {
namespace {

using Row = PointsTable::Row;

/// A larger study shows only its front, and of that only so many.
constexpr size_t kMostPointsShown = 24;
constexpr size_t kMostOfFrontShown = 12;
constexpr char kBottleneckKey[] = "performance.bottleneck";

std::string counts_line(const FinishedStudy& study, int64_t reused) {
  const std::vector<Row>& rows = study.points.rows;
  std::vector<std::string> counts;
  for (size_t status = 0; status < kStatusNames.size(); ++status) {
    if (const int64_t count = study.points.count(Status(status))) {
      counts.push_back(format_exact(count) + ' ' + text_of(Status(status)));
    }
  }
  return fmt::format("{}: {}{}{}: {}\n", study.name, study.sampled ? "a sample of " : "",
                     counted(std::ssize(rows), "point"),
                     reused > 0 ? fmt::format(" ({} from before)", format_exact(reused)) : "",
                     fmt::join(counts, ", "));
}

/// From the best in the first objective on. A long front is thinned evenly, and keeps its ends.
std::vector<const Row*> front_to_show(const FinishedStudy& study) {
  std::vector<const Row*> front;
  for (const Row& row : study.points.rows) {
    if (row.pareto) front.push_back(&row);
  }
  const Objective& first = study.objectives.front();
  std::ranges::stable_sort(front, {}, [&](const Row* row) {
    return study.points.value(*row, first.key).get<double>() * (first.maximize ? -1 : 1);
  });
  if (front.size() <= kMostOfFrontShown) return front;
  std::vector<const Row*> thinned(kMostOfFrontShown);
  for (size_t i = 0; i < thinned.size(); ++i) {
    thinned[i] = front[i * (front.size() - 1) / (thinned.size() - 1)];
  }
  return thinned;
}

Cells keys_to_show(const FinishedStudy& study) {
  Cells keys = study.points.varied;
  const auto add = [&](const std::string& key) {
    if (std::ranges::count(keys, key) == 0) keys.push_back(key);
  };
  if (!study.hold.empty()) add("mapping.pes_available");
  for (const Objective& objective : study.objectives) add(objective.key);
  if (study.choice) add(study.choice->key);
  if (std::ranges::count(study.points.figure_keys, kBottleneckKey) > 0) add(kBottleneckKey);
  return keys;
}

/// The last part of a key is enough, unless another has it too.
std::string heading_of_key(const std::string& key, const Cells& keys) {
  std::string last = key.substr(key.rfind('.') + 1);
  const auto has_it = [&](const std::string& other) { return other.ends_with('.' + last); };
  return std::ranges::count_if(keys, has_it) > 1 ? key : last;
}

/// Settings are given in full if rounding would make two of them look alike.
Cells column_of_key(const PointsTable& table, const std::string& key,
                    const std::vector<const Row*>& rows) {
  Cells rounded;
  Cells in_full;
  for (const Row* row : rows) {
    const Json value = table.value(*row, key);
    rounded.push_back(figure_text(key, value));
    in_full.push_back(value.is_number() ? plain_text(value) : rounded.back());
  }
  const auto distinct = [](const Cells& cells) {
    return std::set(cells.begin(), cells.end()).size();
  };
  const bool is_setting = std::ranges::count(table.varied, key) > 0;
  return is_setting && distinct(rounded) < distinct(in_full) ? in_full : rounded;
}

std::string table_of_points(const FinishedStudy& study, const std::vector<const Row*>& rows,
                            const std::function<std::string(const Row&)>& remark) {
  const Cells keys = keys_to_show(study);
  std::vector<Cells> table(rows.size() + 1);
  for (const std::string& key : keys) {
    table[0].push_back(heading_of_key(key, keys));
    for (size_t i = 1; std::string & cell : column_of_key(study.points, key, rows)) {
      table[i++].push_back(std::move(cell));
    }
  }
  table[0].emplace_back();
  for (size_t i = 1; const Row* row : rows) table[i++].push_back(remark(*row));
  return aligned(table, 0);
}

std::string all_points(const FinishedStudy& study) {
  std::vector<const Row*> rows;
  for (const Row& row : study.points.rows) rows.push_back(&row);
  const std::optional<Chosen> chosen = chosen_in(study);
  return '\n' + table_of_points(study, rows, [&](const Row& row) -> std::string {
           if (row.status != Status::ok) return text_of(row.status);
           if (!chosen) return row.pareto ? "on the Pareto front" : "";
           return &row == chosen->point ? "chosen" : &row == chosen->best ? "best" : "";
         });
}

std::string front_table(const FinishedStudy& study) {
  const std::vector<const Row*> shown = front_to_show(study);
  if (shown.empty()) return {};
  const auto all = std::ranges::count(study.points.rows, true, &Row::pareto);
  return fmt::format("\nthe Pareto front: {}{}\n{}",
                     all > std::ssize(shown) ? fmt::format("{} of its ", shown.size()) : "",
                     counted(all, "point"),
                     table_of_points(study, shown, [](const Row&) { return ""; }));
}

std::string choice_lines(const FinishedStudy& study) {
  if (!study.choice) return {};
  const auto& [key, largest, within] = *study.choice;
  const std::string& objective = study.objectives.front().key;
  const std::optional<Chosen> chosen = chosen_in(study);
  if (!chosen) {
    return fmt::format("\nnone can be chosen: no point that is ok has numbers for {} and {}\n", key,
                       objective);
  }
  const auto figure = [&](const Row* row, const std::string& of) {
    return figure_text(of, study.points.value(*row, of));
  };
  return fmt::format(
      "\nthe {} {} within {:g}% of the best {} is {}\n  {} gives {}, and the best is {}\n{}",
      largest ? "largest" : "smallest", key, 100 * within, objective, figure(chosen->point, key),
      study.points.label(*chosen->point), figure(chosen->point, objective),
      figure(chosen->best, objective),
      chosen->is_at_edge ? "  no point lies beyond it, so widen the study to find the limit\n"
                         : "");
}

std::string influence_table(const FinishedStudy& study) {
  if (study.influences.empty() || study.points.varied.size() < 2) return {};
  std::vector<Cells> table{{"key"}};
  for (const auto& [objective, key, share] : study.influences) {
    if (table.front().back() != objective) table.front().push_back(objective);
    auto row = std::find_if(table.begin() + 1, table.end(),
                            [&name = key](const Cells& cells) { return cells.front() == name; });
    if (row == table.end()) row = table.insert(row, {key});
    row->push_back(fmt::format("{:.0f}%", 100 * share));
  }
  const Influence& strongest = study.influences.front();
  return fmt::format(
      "\n{} matters most to {}. The share of the variance that each key explains:\n{}",
      strongest.key, strongest.objective, aligned(table));
}

/// The first of each status.
std::string failure_lines(const PointsTable& table) {
  std::array<bool, kStatusNames.size()> told{};
  std::string text;
  for (const Row& row : table.rows) {
    if (row.status == Status::ok || std::exchange(told[size_t(row.status)], true)) continue;
    text +=
        fmt::format("{}, such as {}\n  {}\n", text_of(row.status), table.label(row), row.reason);
  }
  return text.empty() ? text : '\n' + text;
}

}  // namespace

std::string summary_of(const FinishedStudy& study, int64_t reused) {
  const bool is_small = study.points.rows.size() <= kMostPointsShown;
  return counts_line(study, reused) + (is_small ? all_points(study) : front_table(study)) +
         influence_table(study) + failure_lines(study.points) + choice_lines(study);
}

}  // namespace wafersim
