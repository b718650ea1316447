#include "graph/precision.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "base/numerics_file.h"
#include "base/text.h"
#include "graph/limits.h"
#include "graph/model/by_layer.h"

namespace wafersim {
namespace {

Policy read_policy(const Setting& name, const NumericsSpec& chip) {
  const auto [policy, format] = read_policy_name(name, chip.usable_formats());
  return {policy, format, policy.starts_with(kMixedPrefix) ? kFloat32 : format};
}

void read_layer_policies(const Setting& layers, const Model& model, const NumericsSpec& chip,
                         Precision& precision) {
  std::vector<std::string_view> names{kLossLayer};
  for (const Layer& layer : model.layers) names.emplace_back(layer.name);
  for (const auto& [layer, name] : read_by_layer(layers, names)) {
    precision.layers.emplace(layer, read_policy(name, chip));
  }
}

void read_loss_scale(const Setting& setting, Precision& precision) {
  constexpr std::string_view kFix = "use none, dynamic, or a power of two such as 1024";
  if (setting.is_number()) {
    precision.scaling = Precision::Scaling::fixed;
    precision.loss_scale = setting.number();
    // Its inverse must be a float as well.
    if (precision.loss_scale < 1 / kLargestFloat || precision.loss_scale > kLargestFloat) {
      setting.refuse("a loss scale must be positive and within the range of float32", kFix);
    }
  } else if (lower_case(setting.text()) == "dynamic") {
    precision.scaling = Precision::Scaling::dynamic;
  } else if (lower_case(setting.text()) != "none") {
    setting.refuse(fmt::format("'{}' is not a loss scale", setting.text()), kFix);
  }
}

/// One of the chip's rules, with the workload's changes. Nothing if neither gives a rule.
std::optional<LossScalingSpec> read_scaling_rule(const std::optional<Setting>& changes,
                                                 const NumericsSpec& chip, Format compute) {
  if (chip.loss_scaling.empty() && !changes) return std::nullopt;
  Section section(changes.value_or(Setting()));
  // A chip without a rule lends Keras's.
  LossScalingRule rule{
      .spec = {.initial = 0x1p15, .minimum = 1, .maximum = 0x1p127, .steps_per_increase = 2000}};
  if (!chip.loss_scaling.empty()) {
    std::vector<std::string_view> names;
    for (const LossScalingRule& each : chip.loss_scaling) names.emplace_back(each.name);
    const auto name = section.find("rule");
    rule = chip.loss_scaling[name ? name->choice(names) : 0];
  }
  const auto maximum = rule.maximum_by_format.find(chip.name_of(compute));
  if (maximum != rule.maximum_by_format.end()) rule.spec.maximum = maximum->second;
  read_loss_scaling(section, rule.spec);
  section.finish();
  if (rule.spec.initial == 0) rule.spec.initial = rule.spec.maximum;
  return rule.spec;
}

void read_scaling(Section& section, const NumericsSpec& chip, Precision& precision) {
  const auto changes = section.find("loss_scaling");
  if (const auto scale = section.find("loss_scale")) {
    read_loss_scale(*scale, precision);
  } else if (changes) {
    precision.scaling = Precision::Scaling::dynamic;
  }
  if (const auto rule = read_scaling_rule(changes, chip, precision.policy.compute)) {
    precision.loss_scaling = *rule;
  } else if (precision.scaling == Precision::Scaling::dynamic) {
    precision.scaling = Precision::Scaling::none;
  }
}

void read_accumulate(const Setting& setting, const NumericsSpec& chip, Precision& precision) {
  std::vector<NamedFormat> choices = chip.usable_formats();
  std::erase_if(choices, [](const NamedFormat& choice) {
    return choice.format != kFloat32 && choice.format.bytes() != 2;
  });
  choices.push_back({"mixed", kFloat32});
  const auto [name, format] = read_format_name(setting, choices);
  if (chip.only_float32_sums && name != "float32") {
    setting.refuse("this chip keeps every running sum in float32", "use float32");
  }
  precision.narrow_sums = name == "mixed";
  precision.accumulator = format;
  // A NaN stays in a running sum, and is turned to 0 with the total.
  precision.accumulator.zeroes_nans = false;
}

/// Turns the model's policy into the one that the mode runs it in. A layer keeps one of its own.
void follow_mode(PrecisionMode mode, const NumericsSpec& chip, Precision& precision) {
  using enum PrecisionMode;
  const bool in_bfloat16 = mode == allow_mix_precision_bf16 || mode == allow_fp32_to_bf16;
  const Format narrow = in_bfloat16 ? chip.format_named("bfloat16") : precision.matrix->format;
  const std::string name = chip.name_of(narrow);
  const bool mixes = mode == allow_mix_precision || mode == allow_mix_precision_fp16 ||
                     mode == allow_mix_precision_bf16;
  Policy& policy = precision.policy;
  if (mode == force_fp32) {
    policy = {};
  } else if (mode == force_fp16) {
    policy = {name, narrow, narrow};
  } else if (mixes && policy.compute == kFloat32) {
    policy = {std::string(kMixedPrefix) + name, narrow, kFloat32};
  }
  precision.matrix = {narrow, mode != force_fp32 && mode != cube_fp16in_fp32out};
}

void read_matrix_rounding(const std::optional<Setting>& mode, const NumericsSpec& chip,
                          Precision& precision) {
  if (chip.matrix_format) precision.matrix = {*chip.matrix_format};
  precision.mode = chip.precision_mode;
  if (mode) {
    const auto named = static_cast<PrecisionMode>(mode->choice(kPrecisionModeNames));
    // Other chips pass over it, so that one workload runs on all.
    if (chip.precision_mode) precision.mode = named;
  }
  if (precision.mode) follow_mode(*precision.mode, chip, precision);
}

}  // namespace

const Policy& Precision::policy_of(std::string_view layer) const {
  const auto own = layers.find(layer);
  return own == layers.end() ? policy : own->second;
}

Precision read_precision(const Setting& setting, const Model& model, const NumericsSpec& chip) {
  Section section(setting);
  const auto named = section.find("policy");
  Precision precision{
      .policy = read_policy(
          named ? *named : Setting::parse(chip.policy, "the chip's numerics.policy"), chip),
      .status_flag = chip.status_flag};
  if (const auto layers = section.find("layers")) {
    read_layer_policies(*layers, model, chip, precision);
  }
  read_matrix_rounding(section.find("precision_mode"), chip, precision);
  read_scaling(section, chip, precision);
  if (chip.only_float32_sums) precision.narrow_sums = false;
  if (const auto sums = section.find("accumulate")) read_accumulate(*sums, chip, precision);
  if (const auto rounding = section.find("rounding")) {
    constexpr std::string_view kRoundings[] = {"nearest_even", "stochastic"};
    precision.stochastic_rounding = rounding->choice(kRoundings) == 1;
  }
  section.finish();
  return precision;
}

}  // namespace wafersim
