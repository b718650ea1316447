#include "cli/study/study_summary.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "cli/columns.h"
#include "cli/summary.h"
#include "cli/words.h"

namespace wafersim {
namespace {

using Row = PointsTable::Row;

constexpr size_t kMostOfFrontShown = 12;

std::string short_cell(const Json& value) {
  if (value.is_null()) return "-";
  if (!value.is_number()) return fmt::format("{:.40}", plain_text(value));
  const auto number = value.get<double>();
  const bool in_full = std::abs(number) >= 1000 && std::abs(number) < 1e9;
  return in_full ? format_exact(std::llround(number)) : fmt::format("{:.4g}", number);
}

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

std::string front_table(const FinishedStudy& study) {
  const std::vector<const Row*> shown = front_to_show(study);
  if (shown.empty()) return {};
  Cells keys = study.points.varied;
  if (!study.hold.empty()) keys.emplace_back("mapping.pes_available");
  for (const Objective& objective : study.objectives) {
    if (std::ranges::count(keys, objective.key) == 0) keys.push_back(objective.key);
  }
  // The last part of a key is enough, unless another has it too.
  Cells heading;
  for (const std::string& key : keys) {
    const std::string last = key.substr(key.rfind('.') + 1);
    const auto has_it = [&](const std::string& other) { return other.ends_with('.' + last); };
    heading.push_back(std::ranges::count_if(keys, has_it) > 1 ? key : last);
  }
  std::vector<Cells> table{heading};
  for (const Row* row : shown) {
    Cells& cells = table.emplace_back();
    for (const std::string& key : keys) cells.push_back(short_cell(study.points.value(*row, key)));
  }
  const auto all = std::ranges::count(study.points.rows, true, &Row::pareto);
  return fmt::format("\nthe Pareto front: {}{}\n{}",
                     all > std::ssize(shown) ? fmt::format("{} of its ", shown.size()) : "",
                     counted(all, "point"), aligned(table, 0));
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
  return counts_line(study, reused) + front_table(study) + influence_table(study) +
         failure_lines(study.points);
}

}  // namespace wafersim
