#include "cli/energy_lines.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <utility>

#include "cli/words.h"

namespace wafersim {
namespace {

/// Each kind of operation is too small a part to be named alone.
std::string_view group_of(std::string_view event) {
  if (event == "hop") return "fabric";
  return event.ends_with("_byte") ? event.substr(0, event.find('_')) : "arithmetic";
}

std::string where_it_goes(const Energy& energy) {
  constexpr double kSmallestShown = 0.005;
  using Group = std::pair<double, std::string_view>;
  std::vector<Group> groups{{energy.idle_watts * energy.seconds, "idle"}};
  for (const Energy::Part& event : energy.events) {
    const std::string_view name = group_of(event.name);
    if (name != groups.back().second) groups.emplace_back(0, name);
    groups.back().first += event.joules;
  }
  std::ranges::sort(groups, std::greater<>());
  std::vector<std::string> shares;
  for (const auto& [joules, name] : groups) {
    const double share = joules / energy.joules;
    if (share >= kSmallestShown) shares.push_back(fmt::format("{} {}", name, percent(share)));
  }
  return fmt::format("{}", fmt::join(shares, ", "));
}

}  // namespace

std::string format_in_si(double value, std::string_view symbol) {
  constexpr std::array kPrefixes{"p", "n", "µ", "m", "", "k", "M", "G"};
  constexpr double kRoundsUpToNext = 999.5;
  if (value == 0) return fmt::format("0 {}", symbol);
  size_t prefix = 0;
  for (value *= 1e12; value >= kRoundsUpToNext && prefix + 1 < kPrefixes.size(); ++prefix) {
    value /= 1000;
  }
  return fmt::format("{:.3g} {}{}", value, kPrefixes[prefix], symbol);
}

std::string energy_spent(const Result& result) {
  const double joules = result.energy.value().joules;
  if (!result.model) return format_in_si(joules, "J");
  return format_in_si(joules / double(result.model->batch_size), "J/sample");
}

std::vector<std::string> energy_lines(const Result& result) {
  const Energy& energy = result.energy.value();
  const double mm2 = result.area.value().mm2;
  const int systems = result.mapping ? result.mapping->sharing.systems : 1;
  return {fmt::format("{}; {}; {}{} mm²", format_in_si(energy.watts(), "W"), energy_spent(result),
                      systems > 1 ? fmt::format("{} x ", systems) : "",
                      mm2 < 100 ? fmt::format("{:.3g}", mm2) : format_exact(std::llround(mm2))),
          where_it_goes(energy)};
}

}  // namespace wafersim
