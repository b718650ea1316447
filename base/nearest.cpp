#include "base/nearest.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <numeric>
#include <vector>

#include "base/text.h"

namespace wafersim {
namespace {

constexpr size_t kMostNamesListed = 30;
constexpr size_t kLongestWord = 200;
constexpr size_t kShortestAbbreviation = 4;

/// The fewest insertions, deletions, replacements and swaps of neighbours that make `a` into `b`.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> before(b.size() + 1);
  std::vector<size_t> above(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    before.swap(above);
    above.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replace = above[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, replace});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], before[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

bool misspells(std::string_view word, std::string_view name) {
  const size_t slips_allowed = std::min(word.size(), name.size()) < 8 ? 1 : 2;
  return edit_distance(lower_case(word), lower_case(name)) <= slips_allowed;
}

std::optional<std::string_view> nearest(std::string_view word,
                                        std::span<const std::string_view> names) {
  if (word.size() > kLongestWord) return std::nullopt;
  const std::string typed = lower_case(word);
  const size_t slips_allowed = std::max<size_t>(1, typed.size() / 3);

  std::optional<std::string_view> best;
  size_t least = std::numeric_limits<size_t>::max();
  for (const std::string_view name : names) {
    const std::string meant = lower_case(name);
    const size_t distance = edit_distance(typed, meant);
    const bool abbreviates =
        typed.size() >= kShortestAbbreviation && meant.find(typed) != std::string::npos;
    if (distance < least && (distance <= slips_allowed || abbreviates)) {
      least = distance;
      best = name;
    }
  }
  return best;
}

std::string suggest(std::string_view word, std::span<const std::string_view> names) {
  if (names.empty()) return "remove it";
  if (const auto name = nearest(word, names)) return fmt::format("did you mean '{}'?", *name);
  const auto listed = names.first(std::min(names.size(), kMostNamesListed));
  return fmt::format("use one of: {}{}", fmt::join(listed, ", "),
                     listed.size() < names.size() ? ", ..." : "");
}

std::string suggest(std::string_view word, std::span<const std::string> names) {
  return suggest(word, std::vector<std::string_view>(names.begin(), names.end()));
}

}  // namespace wafersim
