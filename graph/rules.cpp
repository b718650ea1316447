#include "graph/rules.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"

namespace wafersim {
namespace {

struct Rule {
  std::string_view name;
  bool (*broken)(const RuleFacts&);
  std::string_view message;
  std::optional<Remedy> remedy;
  std::string_view other_way;
  Finding::Severity severity = Finding::Severity::error;
};

// Evaluation and prediction go over the data once and pad a short batch, so the rules about data
// and steps bind only in training.
constexpr Rule kRules[] = {
    {"mixed-precision-required", [](const RuleFacts& facts) { return !facts.policy.mixed(); },
     "the chip computes in 16 bits with float32 weights, but the precision policy is not mixed",
     Remedy{"precision.policy", "mixed_float16"}},
    {"fixed-batch",
     [](const RuleFacts& facts) { return facts.mode == Mode::train && !facts.drop_remainder; },
     "the program is compiled for one batch size, but the last batch may be short",
     Remedy{"data.drop_remainder", "true"}},
    {"infinite-dataset",
     [](const RuleFacts& facts) { return facts.mode == Mode::train && !facts.repeat; },
     "the chip trains on an endless stream of batches, but the data ends after one pass",
     Remedy{"data.repeat", "true"}},
    {"steps-required",
     [](const RuleFacts& facts) { return facts.mode == Mode::train && !facts.has_steps; },
     "the chip must know how many steps to train for before it starts",
     Remedy{"run.steps", "1000"}},
    {"format-on-chip", [](const RuleFacts& facts) { return facts.formats.uses_foreign_format; },
     "the precision names a format that the chip does not have; it is simulated as if it did",
     std::nullopt, "use one of the chip's numerics.formats, or add this one to them",
     Finding::Severity::warning},
    {"bfloat16-not-float16",
     [](const RuleFacts& facts) { return facts.formats.uses_float16_for_bfloat16; },
     "the chip has no float16 matrix unit, so products get float16's range and bfloat16's digits",
     Remedy{"precision.policy", "mixed_bfloat16"}, "", Finding::Severity::warning},
    {"float32-output",
     [](const RuleFacts& facts) {
       return facts.mode != Mode::predict && facts.formats.has_narrow_loss;
     },
     "the outputs are not cast to float32 before the loss, which loses most of its digits",
     Remedy{"precision.layers.loss", "float32"}, "use a mixed policy", Finding::Severity::warning},
    {"matrix-format-required",
     [](const RuleFacts& facts) { return facts.formats.keeps_foreign_products; },
     "the precision mode keeps each operation's format, but the matrix unit has no kernel for that "
     "of a layer",
     Remedy{"precision.precision_mode", "allow_fp32_to_fp16"},
     "set precision.policy: mixed_float16"},
};

const Rule& rule_named(std::string_view name) {
  const auto found = std::ranges::find(kRules, name, &Rule::name);
  ensure(found != std::end(kRules), "a chip lists a rule that does not exist");
  return *found;
}

std::string fix_of(const Rule& rule) {
  if (!rule.remedy) return std::string(rule.other_way);
  return fmt::format("set {}: {}{}{}", rule.remedy->key, rule.remedy->value,
                     rule.other_way.empty() ? "" : ", or ", rule.other_way);
}

}  // namespace

std::optional<Remedy> remedy_for(std::string_view rule) { return rule_named(rule).remedy; }

FormatFacts format_facts(const Model& model, const Precision& precision, const NumericsSpec& chip) {
  FormatFacts facts{.has_narrow_loss = precision.policy_of(kLossLayer).master != kFloat32};
  const bool has_bfloat16_unit = chip.matrix_format && chip.matrix_format->encoding() == kBFloat16;
  const auto note = [&](Format format) {
    const auto is_alike = [&](const NamedFormat& own) {
      return own.format.encoding() == format.encoding();
    };
    if (std::ranges::any_of(chip.formats, is_alike)) return;
    const bool for_bfloat16 = has_bfloat16_unit && format == kFloat16;
    (for_bfloat16 ? facts.uses_float16_for_bfloat16 : facts.uses_foreign_format) = true;
  };
  note(precision.accumulator);
  if (precision.matrix) note(precision.matrix->format);
  for (const Layer& layer : model.layers) {
    const Format format = precision.policy_of(layer.name).compute;
    note(format);
    facts.keeps_foreign_products |= precision.mode == PrecisionMode::must_keep_origin_dtype &&
                                    layer.flops_per_sample > 0 && format != chip.matrix_format;
  }
  return facts;
}

std::vector<std::string_view> rule_names() {
  std::vector<std::string_view> names;
  for (const Rule& rule : kRules) names.push_back(rule.name);
  return names;
}

std::vector<Finding> check_rules(const RuleFacts& facts, std::span<const std::string> binding) {
  std::vector<Finding> findings;
  for (const std::string& name : binding) {
    const Rule& rule = rule_named(name);
    if (!rule.broken(facts)) continue;
    findings.push_back({.rule = name,
                        .severity = rule.severity,
                        .message = std::string(rule.message),
                        .fix = fix_of(rule)});
  }
  return findings;
}

}  // namespace wafersim
