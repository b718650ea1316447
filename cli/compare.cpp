#include "cli/compare.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <ranges>
#include <set>
#include <tuple>

#include "cli/columns.h"
#include "cli/words.h"
#include "session/comparison/gate.h"
#include "session/comparison/side_by_side.h"

namespace wafersim {
namespace {

constexpr size_t kMostRowsShown = 30;

/// The first row is the heading.
std::string shortened(std::vector<Cells> table, size_t text_columns = 1) {
  const size_t rows = table.size() - 1;
  if (rows <= kMostRowsShown) return aligned(table, text_columns);
  table.resize(1 + kMostRowsShown);
  return aligned(table, text_columns) +
         fmt::format("  and {} more, which --json lists\n", format_exact(rows - kMostRowsShown));
}

std::string cell_of(const Json& value) {
  constexpr size_t kLongest = 24;
  if (value.is_null()) return "-";
  if (value.is_number_integer()) return format_exact(value);
  if (value.is_number()) return fmt::format("{:.6g}", value.get<double>());
  const std::string text = value.is_string() ? value.get<std::string>() : value.dump();
  return text.size() > kLongest ? as_utf8(text.substr(0, kLongest - 3)) + "..." : text;
}

std::string change_of(const KeyDifference& difference) {
  if (!difference.base.is_number() || !difference.next.is_number()) return "";
  const auto base = difference.base.get<double>();
  if (base == 0) return "";
  const double share = (difference.next.get<double>() - base) / std::abs(base);
  return (share > 0 ? "+" : "-") + percent(std::abs(share));
}

/// Regressions first, then the figures of the whole run, and last those of its layers and stages.
std::string table_of_results(std::vector<KeyDifference> differences) {
  if (differences.empty()) return "results: the same\n";
  std::ranges::stable_sort(differences, {}, [](const KeyDifference& difference) {
    const std::string& key = difference.key;
    return std::tuple(!difference.regressed,
                      key.starts_with("layers.") || key.starts_with("stages."),
                      std::ranges::count(key, '.'));
  });
  std::vector<Cells> table{{"key", "base", "new", "change"}};
  for (const KeyDifference& difference : differences) {
    table.push_back({difference.key, cell_of(difference.base), cell_of(difference.next),
                     change_of(difference)});
  }
  return fmt::format("results: {}\n", counted(std::ssize(differences), "difference")) +
         shortened(std::move(table));
}

/// Only what the gate looks at, with regressions first: a changed point changes dozens of figures.
std::string table_of_studies(const SideBySide& both) {
  std::vector<KeyDifference> differences = both.differences;
  std::ranges::stable_sort(differences, std::greater(), &KeyDifference::regressed);
  std::set<std::string_view> points;
  std::vector<Cells> table{{"point", "key", "base", "new", "change"}};
  for (const KeyDifference& difference : differences) {
    points.insert(difference.point);
    const bool is_status = difference.key == "status";
    if (!is_status && std::ranges::count(kGatedKeys, difference.key) == 0) continue;
    table.push_back({difference.point, difference.key, cell_of(difference.base),
                     is_status && difference.next.is_null() ? "missing" : cell_of(difference.next),
                     change_of(difference)});
  }
  const std::string sizes =
      fmt::format("studies of {} and {}", format_exact(std::ssize(both.base.study->rows)),
                  counted(std::ssize(both.next.study->rows), "point"));
  if (points.empty()) return sizes + ": the same\n";
  const std::string title =
      fmt::format("{}: differences in {}", sizes, format_exact(std::ssize(points)));
  if (table.size() == 1) return title + ", but in no figure that is gated; --json lists them\n";
  return title + '\n' + shortened(std::move(table), 2);
}

Cells row_of(std::string title, const LossPair& pair) {
  return {std::move(title), format_exact(pair.step), fmt::format("{:.7g}", pair.base),
          fmt::format("{:.7g}", pair.next), fmt::format("{:.3g}", pair.error())};
}

std::string table_of_losses(const SideBySide& both) {
  const auto described = [](const LossLog& log) {
    return fmt::format("{} of {}", format_exact(std::ssize(log.losses)), log.name);
  };
  const LossGap& gap = *both.losses;
  std::string text =
      fmt::format("losses: {} in common (base has {}, new {})", counted(gap.steps, "step"),
                  described(*both.base.log), described(*both.next.log));
  if (gap.worst.error() == 0) return text + ", all the same\n";
  std::vector<Cells> table{{"", "step", "base", "new", "relative"}};
  if (gap.parting) table.push_back(row_of("first to part", *gap.parting));
  table.push_back(row_of("furthest apart", gap.worst));
  table.push_back(row_of("last", gap.last));
  return text + '\n' + aligned(table);
}

std::string not_finite(const TensorGap::Side& side) {
  std::vector<std::string> kinds;
  if (side.nans > 0) kinds.push_back(format_exact(side.nans) + " NaN");
  if (side.infinities > 0) kinds.push_back(format_exact(side.infinities) + " inf");
  return kinds.empty() ? "-" : fmt::format("{}", fmt::join(kinds, ", "));
}

/// Those that differ or are not finite, the worst first.
std::string table_of_tensors(std::vector<TensorGap> gaps) {
  const auto same = std::ranges::count(gaps, 0, &TensorGap::differing);
  std::string title =
      fmt::format("tensors: {} compared, {} the same\n", gaps.size(), format_exact(same));
  std::erase_if(gaps, [](const TensorGap& gap) {
    return gap.differing + gap.base.nans + gap.base.infinities == 0;
  });
  if (gaps.empty()) return title;
  std::ranges::stable_sort(gaps, std::greater(), [](const TensorGap& gap) {
    return std::pair(gap.not_finite > 0, gap.relative());
  });
  std::vector<Cells> table{
      {"tensor", "differing", "absolute", "relative", "ulps", "of", "in base", "in new"}};
  for (const TensorGap& gap : gaps) {
    table.push_back(
        {gap.name, format_exact(gap.differing) + " of " + format_exact(element_count(gap.shape)),
         fmt::format("{:.3g}", gap.max_absolute), fmt::format("{:.3g}", gap.relative()),
         gap.unit ? fmt::format("{:.4g}", gap.max_units) : "-", gap.unit ? gap.unit->format : "-",
         not_finite(gap.base), not_finite(gap.next)});
  }
  return title + shortened(std::move(table));
}

std::string table_of_unmatched(std::vector<UnmatchedTensor> tensors) {
  std::ranges::stable_sort(tensors, std::greater(), &UnmatchedTensor::expected);
  const auto shape_of = [](const std::optional<Shape>& shape) {
    return shape ? fmt::format("{}", *shape) : "missing";
  };
  std::vector<Cells> table{{"tensor", "base", "new"}};
  for (const UnmatchedTensor& tensor : tensors) {
    table.push_back({tensor.name, shape_of(tensor.base), shape_of(tensor.next)});
  }
  return "on one side only, or of another shape\n" + shortened(std::move(table));
}

std::string verdict_of(const SideBySide& both) {
  constexpr size_t kMostNamed = 5;
  std::vector<std::string_view> keys;
  for (const KeyDifference& difference : both.differences) {
    const bool is_named = both.has_studies() && std::ranges::count(keys, difference.key) > 0;
    if (difference.regressed && !is_named) keys.push_back(difference.key);
  }
  const bool is_gate = both.has_results() || both.has_studies();
  const std::string tolerance = fmt::format("the tolerance of {}", *both.tolerance);
  if (keys.empty()) {
    return (is_gate ? "no regression beyond " : "within ") + tolerance + '\n';
  }
  return fmt::format("{} {}: {}{}\n", is_gate ? "regressed beyond" : "outside", tolerance,
                     fmt::join(keys | std::views::take(kMostNamed), ", "),
                     keys.size() > kMostNamed ? ", ..." : "");
}

std::string text_of(const SideBySide& both) {
  std::vector<std::string> parts;
  if (both.has_results()) parts.push_back(table_of_results(both.differences));
  if (both.has_studies()) parts.push_back(table_of_studies(both));
  if (both.losses) parts.push_back(table_of_losses(both));
  if (const auto& tensors = both.tensors) {
    parts.push_back(table_of_tensors(tensors->compared));
    if (!tensors->unmatched.empty()) parts.push_back(table_of_unmatched(tensors->unmatched));
  }
  if (!both.notes.empty()) {
    parts.push_back(fmt::format("note: {}\n", fmt::join(both.notes, "\nnote: ")));
  }
  if (both.tolerance) parts.push_back(verdict_of(both));
  return fmt::format("{}", fmt::join(parts, "\n"));
}

}  // namespace

Status compare_sides(const Arguments& arguments, bool json) {
  const Arguments::Compare& asked = arguments.compare;
  CompareOptions options{arguments.tolerance, asked.loss_names, asked.step_offset};
  if (asked.format) options.unit = LastPlace::named(*asked.format);
  const SideBySide both = compare_paths(asked.base, asked.next, options);
  std::cout << (json ? to_json(both) : text_of(both));
  return both.status();
}

}  // namespace wafersim
