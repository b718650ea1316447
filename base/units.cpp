#include "base/units.h"

#include <fmt/core.h>

#include <cmath>
#include <span>

namespace wafersim {
namespace {

struct Unit {
  double size;
  std::string_view name;
};

constexpr Unit kBytes[] = {{1, "B"},        {0x1p10, "KiB"}, {0x1p20, "MiB"}, {0x1p30, "GiB"},
                           {0x1p40, "TiB"}, {0x1p50, "PiB"}, {0x1p60, "EiB"}};
constexpr Unit kPrefixes[] = {{1, ""},     {1e3, "k"},  {1e6, "M"}, {1e9, "G"},
                              {1e12, "T"}, {1e15, "P"}, {1e18, "E"}};
constexpr Unit kTimes[] = {{1e-9, "ns"}, {1e-6, "µs"}, {1e-3, "ms"},   {1, "s"},
                           {60, "min"},  {3600, "h"},  {86400, "days"}};

std::string in_best_unit(double value, std::span<const Unit> units) {
  constexpr double kRoundsUpToOne = 0.9995;
  Unit best = units.front();
  for (const Unit& unit : units) {
    if (std::abs(value) >= unit.size * kRoundsUpToOne) best = unit;
  }
  const double scaled = value / best.size;
  const std::string digits =
      std::abs(scaled) < 100 ? fmt::format("{:.3g}", scaled) : fmt::format("{:.0f}", scaled);
  return best.name.empty() ? digits : fmt::format("{} {}", digits, best.name);
}

}  // namespace

std::string format_bytes(double bytes) { return in_best_unit(bytes, kBytes); }

std::string format_count(double count) { return in_best_unit(count, kPrefixes); }

std::string format_rate(double per_second, std::string_view unit) {
  const std::string count = format_count(per_second);
  const auto is_capital = [](char c) { return c >= 'A' && c <= 'Z'; };
  const bool has_prefix = count.find(' ') != std::string::npos;
  const bool is_symbol = !unit.empty() && is_capital(unit.front());
  return fmt::format("{}{}{}/s", count, has_prefix && is_symbol ? "" : " ", unit);
}

std::string format_seconds(double seconds) {
  return seconds == 0 ? "0 s" : in_best_unit(seconds, kTimes);
}

std::string format_exact(int64_t count) {
  std::string text = std::to_string(count);
  const int first_digit = count < 0 ? 1 : 0;
  for (auto at = std::ssize(text) - 3; at > first_digit; at -= 3) text.insert(at, 1, ',');
  return text;
}

}  // namespace wafersim
