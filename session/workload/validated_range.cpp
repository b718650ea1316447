#include "session/workload/validated_range.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "base/chip_file.h"
#include "base/shipped.h"
#include "base/units.h"

namespace wafersim {
namespace {

constexpr int64_t kMostCount = std::numeric_limits<int64_t>::max();
constexpr std::array kWords{"model", "mode", "precision", "grid", "dtype", "algorithm"};
constexpr std::array kSpans{"parameters", "batch_size", "sequence_length", "systems",
                            "width",      "height",     "elements",        "count"};

std::string timing_of(Chip chip) {
  chip.area = {};
  chip.energy = {};
  chip.numerics = {};
  chip.rules.clear();
  return describe(chip);
}

struct MeasuredChip {
  std::string timing;
  Setting ranges;
};

std::optional<MeasuredChip> measured_chip(const Setting& name_or_file) {
  const auto ranges = Section(Setting::load(chip_file(name_or_file))).find("validated");
  if (!ranges) return std::nullopt;
  return MeasuredChip{timing_of(load_chip(name_or_file)), *ranges};
}

/// Read once, since a study asks at each of its points.
const std::vector<MeasuredChip>& shipped_measured_chips() {
  static const std::vector<MeasuredChip> chips = [] {
    std::vector<MeasuredChip> all;
    for (const std::string& name : shipped_names(Shipped::chip)) {
      if (auto chip = measured_chip(Setting::parse(name, "run.arch")))
        all.push_back(*std::move(chip));
    }
    return all;
  }();
  return chips;
}

std::string span_in_words(int64_t least, int64_t most) {
  return format_exact(least) + (least == most ? "" : " to " + format_exact(most));
}

}  // namespace

ValidatedRanges ValidatedRanges::of(const Chip& chip, const Setting& name_or_file) {
  const std::string timing = timing_of(chip);
  const auto keeps_time = [&](const MeasuredChip& other) { return other.timing == timing; };
  std::optional<MeasuredChip> measured = measured_chip(name_or_file);
  if (!measured || !keeps_time(*measured)) {
    const auto& shipped = shipped_measured_chips();
    const auto same = std::ranges::find_if(shipped, keeps_time);
    if (same == shipped.end()) return {};
    measured = *same;
  }
  ValidatedRanges found;
  for (const auto& [kind, range] : measured->ranges.entries())
    found.ranges_[kind] = read_range(range);
  return found;
}

ValidatedRanges::Range ValidatedRanges::read_range(const Setting& setting) {
  Section section(setting);
  Range range;
  for (const char* key : kWords) {
    if (const auto word = section.find(key)) range.limits.emplace_back(key, word->text());
  }
  for (const char* key : kSpans) {
    const auto span = section.find(key);
    if (!span) continue;
    const std::vector<Setting> ends = span->items();
    if (ends.size() != 2) span->refuse("expected two numbers", "write it like [least, most]");
    const int64_t least = ends[0].integer(0, kMostCount);
    range.limits.emplace_back(key, Span{least, ends[1].integer(least, kMostCount)});
  }
  range.error.runs = section.require("runs").integer(1, kMostCount);
  range.error.mean = section.require("mean_error").number(0, 100);
  range.error.worst = section.require("worst_error").number(range.error.mean, 100);
  section.finish();
  return range;
}

Standing ValidatedRanges::standing_of(const std::string& kind, const Traits& traits) const {
  if (ranges_.empty()) return {{"no chip with these parameters was measured"}};
  const auto range = ranges_.find(kind);
  if (range == ranges_.end()) return {{fmt::format("no {} run was measured on this chip", kind)}};

  Standing standing{.error = range->second.error};
  for (const auto& [key, limit] : range->second.limits) {
    const auto differs = [&, &name = key](const std::string& ours, const std::string& measured) {
      standing.outside_because.push_back(fmt::format("{} is {}, not {}", name, ours, measured));
    };
    const auto trait = traits.find(key);
    if (trait == traits.end()) {
      standing.outside_because.push_back("it has no " + key);
    } else if (const Span* span = std::get_if<Span>(&limit)) {
      const int64_t number = std::get<int64_t>(trait->second);
      if (number < span->least || number > span->most)
        differs(format_exact(number), span_in_words(span->least, span->most));
    } else if (std::get<std::string>(trait->second) != std::get<std::string>(limit)) {
      differs(std::get<std::string>(trait->second), std::get<std::string>(limit));
    }
  }
  return standing;
}

}  // namespace wafersim
