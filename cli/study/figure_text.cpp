#include "cli/study/figure_text.h"

#include <fmt/core.h>

#include <cmath>

#include "cli/energy_lines.h"
#include "cli/words.h"
#include "session/comparison/points_table.h"

namespace wafersim {
namespace {

struct UnitOfKey {
  std::string_view part;  ///< Of the key. The first that it has counts.
  std::string (*text)(double);
};

std::string plain_figure(double number) {
  if (std::abs(number) >= 1e9) return format_count(number);
  return std::abs(number) >= 1000 ? format_exact(std::llround(number))
                                  : fmt::format("{:.4g}", number);
}

constexpr UnitOfKey kUnitsOfKeys[] = {
    {"bytes_per_second", [](double rate) { return format_rate(rate, "B"); }},
    {"bytes_per_cycle", plain_figure},
    {"bytes", format_bytes},
    {"memory.by_kind", format_bytes},
    {"flops_per_second", [](double rate) { return format_rate(rate, "FLOP"); }},
    {"watts", [](double watts) { return format_in_si(watts, "W"); }},
    {".joules", [](double joules) { return format_in_si(joules, "J"); }},
    {"_hz", [](double hertz) { return format_in_si(hertz, "Hz"); }},
    {"seconds", format_seconds},
    {"utilization", percent}};

}  // namespace

std::string figure_text(std::string_view key, const Json& value) {
  if (value.is_null()) return "-";
  if (!value.is_number()) return fmt::format("{:.40}", plain_text(value));
  const auto number = value.get<double>();
  for (const auto& [part, text] : kUnitsOfKeys) {
    if (number > 0 && key.find(part) != std::string_view::npos) return text(number);
  }
  return plain_figure(number);
}

}  // namespace wafersim
