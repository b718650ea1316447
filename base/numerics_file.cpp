#include "base/numerics_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <limits>
#include <vector>

namespace wafersim {
namespace {

constexpr int64_t kMostSteps = std::numeric_limits<int64_t>::max();
constexpr double kLeastScale = 0x1p-126;
constexpr double kMostScale = std::numeric_limits<float>::max();
constexpr double kMostFactor = 0x1p16;
constexpr size_t kMostFormats = 32;
constexpr std::string_view kDefaultRule = "default";

/// Whether the key has the second of two values.
bool read_either(Section& section, std::string_view key, std::array<std::string_view, 2> values,
                 bool fallback) {
  const auto setting = section.find(key);
  return setting ? setting->choice(values) == 1 : fallback;
}

Format read_encoding(Section& section) {
  Format format;
  format.exponent_bits =
      static_cast<int>(section.require("exponent_bits").integer(2, kFloat32.exponent_bits));
  format.fraction_bits =
      static_cast<int>(section.require("fraction_bits").integer(1, kFloat32.fraction_bits));
  format.has_infinity = section.boolean("infinity", true);
  // Every normal number must be one of float32, and 1 and 2 must be among them.
  format.bias = 0;
  const int least = std::max(1, format.max_exponent() - kFloat32.max_exponent());
  const int most = std::min(kFloat32.bias, format.max_exponent() - 1);
  if (least > most) {
    section.setting().refuse("its values do not fit in float32",
                             "use fewer exponent bits, or set infinity: true");
  }
  format.bias =
      static_cast<int>(section.integer("bias", (1 << (format.exponent_bits - 1)) - 1, least, most));
  return format;
}

Format read_format(std::string_view name, const Setting& setting) {
  if (name == "float32" || name == "mixed" || name.starts_with(kMixedPrefix)) {
    setting.refuse("this name is taken: every chip has float32, and 'mixed' names policies",
                   "give the format another name");
  }
  Section section(setting);
  const auto standard = std::ranges::find(kStandardFormats, name, &StandardFormat::name);
  Format format = standard == kStandardFormats.end() ? read_encoding(section) : standard->format;
  format.flushes_subnormals = read_either(section, "subnormals", {"kept", "flushed"}, false);
  format.saturates = read_either(section, "overflow", {"infinity", "saturate"}, false);
  format.zeroes_nans = read_either(section, "nan", {"kept", "zero"}, false);
  section.finish();
  return format;
}

std::vector<NamedFormat> read_formats(const std::optional<Setting>& map) {
  std::vector<NamedFormat> formats{{"float32", kFloat32}};
  if (!map) return formats;
  for (const auto& [name, setting] : map->entries()) {
    if (setting.is_null()) continue;
    if (formats.size() > kMostFormats) {
      setting.refuse(fmt::format("a chip has at most {} formats", kMostFormats), "remove some");
    }
    formats.push_back({name, read_format(name, setting)});
  }
  return formats;
}

/// Reads the keys that differ from those of `rule`.
LossScalingRule read_rule(Section& section, LossScalingRule rule,
                          std::span<const NamedFormat> formats) {
  read_loss_scaling(section, rule.spec);
  Section maxima = section.section("maximum_by_format");
  for (const NamedFormat& format : formats) {
    if (const auto maximum = maxima.find(format.name)) {
      rule.maximum_by_format[format.name] = maximum->number(rule.spec.minimum, kMostScale);
    }
  }
  maxima.finish();
  return rule;
}

std::vector<LossScalingRule> read_rules(const std::optional<Setting>& setting,
                                        std::span<const NamedFormat> formats) {
  if (!setting) return {};
  Section section(*setting);
  std::vector rules{read_rule(section, {std::string(kDefaultRule)}, formats)};
  for (const char* needed : {"minimum", "maximum", "steps_per_increase"}) section.require(needed);
  if (const auto variants = section.find("variants")) {
    for (const auto& [name, keys] : variants->entries()) {
      Section variant(keys);
      rules.push_back(read_rule(variant, rules.front(), formats));
      rules.back().name = name;
      variant.finish();
    }
  }
  section.finish();
  return rules;
}

std::string text_of(const NamedFormat& named) {
  const Format format = named.format;
  return fmt::format("{} {} {} {} {}", named.name, name_of(format), format.flushes_subnormals,
                     format.saturates, format.zeroes_nans);
}

std::string text_of(const LossScalingRule& rule) {
  const auto& [initial, minimum, maximum, steps, tolerance, overflows, restarts, up, down] =
      rule.spec;
  std::string text = fmt::format("{} {} {} {} {} {} {} {} {} {}", rule.name, initial, minimum,
                                 maximum, steps, tolerance, overflows, restarts, up, down);
  for (const auto& [format, most] : rule.maximum_by_format) {
    text += fmt::format(" {} {}", format, most);
  }
  return text;
}

std::string list_of(const auto& items) {
  std::vector<std::string> texts;
  for (const auto& item : items) texts.push_back(text_of(item));
  return fmt::format("[{}]", fmt::join(texts, ", "));
}

/// Among the names of the formats, each after each prefix.
NamedFormat read_prefixed(const Setting& name, std::span<const NamedFormat> formats,
                          std::span<const std::string_view> prefixes) {
  std::vector<std::string> names;
  std::vector<NamedFormat> meanings;
  for (const std::string_view prefix : prefixes) {
    for (const NamedFormat& format : formats) {
      if (!prefix.empty() && format.name == "float32") continue;
      names.push_back(std::string(prefix) + format.name);
      meanings.push_back({names.back(), format.format});
    }
  }
  return meanings[name.choice(std::vector<std::string_view>(names.begin(), names.end()))];
}

}  // namespace

NamedFormat read_format_name(const Setting& name, std::span<const NamedFormat> formats) {
  return read_prefixed(name, formats, std::array{std::string_view()});
}

NamedFormat read_policy_name(const Setting& name, std::span<const NamedFormat> formats) {
  return read_prefixed(name, formats, std::array{std::string_view(), kMixedPrefix});
}

void read_loss_scaling(Section& section, LossScalingSpec& spec) {
  const auto minimum = section.find("minimum");
  const auto maximum = section.find("maximum");
  if (minimum) spec.minimum = minimum->number(kLeastScale, kMostScale);
  const double least = minimum ? spec.minimum : kLeastScale;
  if (maximum) spec.maximum = maximum->number(least, kMostScale);
  spec.maximum = std::max(spec.maximum, least);
  spec.minimum = std::min(spec.minimum, spec.maximum);

  const auto initial = section.find("initial");
  if (initial && (initial->is_number() || initial->text() != "maximum")) {
    spec.initial = initial->number(least, maximum ? spec.maximum : kMostScale);
    spec.minimum = std::min(spec.minimum, spec.initial);
    spec.maximum = std::max(spec.maximum, spec.initial);
  } else if (initial) {
    spec.initial = 0;
  } else if (spec.initial > 0) {
    spec.initial = std::clamp(spec.initial, spec.minimum, spec.maximum);
  }

  spec.steps_per_increase =
      section.integer("steps_per_increase", spec.steps_per_increase, 1, kMostSteps);
  spec.overflow_tolerance = section.number("overflow_tolerance", spec.overflow_tolerance, 0, 1);
  spec.overflows_per_decrease =
      section.integer("overflows_per_decrease", spec.overflows_per_decrease, 1, kMostSteps);
  spec.overflow_restarts_steps =
      section.boolean("overflow_restarts_steps", spec.overflow_restarts_steps);
  spec.increase_factor = section.number("increase_factor", spec.increase_factor, 1, kMostFactor);
  spec.decrease_factor =
      section.number("decrease_factor", spec.decrease_factor, 1 / kMostFactor, 1);
}

NumericsSpec read_numerics(Section section) {
  NumericsSpec numerics{.formats = read_formats(section.find("formats"))};
  const Setting policy = section.require("policy");
  numerics.policy = read_policy_name(policy, numerics.usable_formats()).name;
  if (const auto name = section.find("matrix_format")) {
    numerics.matrix_format = read_format_name(*name, numerics.formats).format;
  }
  if (const auto mode = section.find("precision_mode")) {
    if (!numerics.matrix_format) {
      mode->refuse("the modes are about a matrix unit's format, and the chip has none",
                   "set numerics.matrix_format");
    }
    numerics.precision_mode = static_cast<PrecisionMode>(mode->choice(kPrecisionModeNames));
  }
  numerics.only_float32_sums = read_either(section, "sums", {"any", "float32"}, false);
  numerics.status_flag = section.boolean("status_flag", false);
  numerics.loss_scaling = read_rules(section.find("loss_scaling"), numerics.usable_formats());
  section.finish();
  return numerics;
}

std::string describe(const NumericsSpec& numerics) {
  std::string text;
  const auto line = [&](std::string_view key, const auto& value) {
    fmt::format_to(std::back_inserter(text), "numerics.{}: {}\n", key, value);
  };
  line("policy", numerics.policy);
  line("formats", list_of(numerics.formats));
  if (numerics.matrix_format) line("matrix_format", numerics.name_of(*numerics.matrix_format));
  if (numerics.precision_mode) {
    line("precision_mode", kPrecisionModeNames[static_cast<size_t>(*numerics.precision_mode)]);
  }
  line("sums", numerics.only_float32_sums ? "float32" : "any");
  line("status_flag", numerics.status_flag);
  line("loss_scaling", list_of(numerics.loss_scaling));
  return text;
}

}  // namespace wafersim
