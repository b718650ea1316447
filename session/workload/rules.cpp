#include "session/workload/rules.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "session/workload/workload.h"

namespace wafersim {
namespace {

/// Evaluation and prediction go over the data once and pad a short batch, so the rules about data
/// and steps bind only in training.
bool trains(const Workload& w) { return w.run.mode == Mode::train; }

/// The formats that the workload computes in, and the chip lacks.
std::vector<Format> foreign_formats(const Workload& w) {
  std::vector<Format> formats{w.precision.accumulator};
  if (w.precision.matrix) formats.push_back(w.precision.matrix->format);
  for (const Layer& layer : w.model.layers) {
    formats.push_back(w.precision.policy_of(layer.name).compute);
  }
  std::erase_if(formats, [&](Format format) {
    return std::ranges::any_of(w.chip.numerics.formats, [&](const NamedFormat& own) {
      return own.format.encoding() == format.encoding();
    });
  });
  return formats;
}

bool stands_for_bfloat16(Format format, const Chip& chip) {
  const std::optional<Format> unit = chip.numerics.matrix_format;
  return format == kFloat16 && unit && unit->encoding() == kBFloat16;
}

bool uses_float16_for_bfloat16(const Workload& w) {
  return std::ranges::any_of(foreign_formats(w),
                             [&](Format format) { return stands_for_bfloat16(format, w.chip); });
}

bool uses_other_foreign_format(const Workload& w) {
  return !std::ranges::all_of(foreign_formats(w),
                              [&](Format format) { return stands_for_bfloat16(format, w.chip); });
}

bool keeps_foreign_products(const Workload& w) {
  return w.precision.mode == PrecisionMode::must_keep_origin_dtype &&
         std::ranges::any_of(w.model.layers, [&](const Layer& layer) {
           return layer.flops_per_sample > 0 &&
                  w.precision.policy_of(layer.name).compute != w.chip.numerics.matrix_format;
         });
}

struct Rule {
  std::string_view name;
  bool (*broken)(const Workload&);
  std::string_view message;
  std::optional<Remedy> remedy;
  std::string_view other_way;
  Finding::Severity severity = Finding::Severity::error;
};

constexpr Rule kRules[] = {
    {"mixed-precision-required", [](const Workload& w) { return !w.precision.policy.mixed(); },
     "the chip computes in 16 bits with float32 weights, but the precision policy is not mixed",
     Remedy{"precision.policy", "mixed_float16"}},
    {"fixed-batch", [](const Workload& w) { return trains(w) && !w.data.drop_remainder; },
     "the program is compiled for one batch size, but the last batch may be short",
     Remedy{"data.drop_remainder", "true"}},
    {"infinite-dataset", [](const Workload& w) { return trains(w) && !w.data.repeat; },
     "the chip trains on an endless stream of batches, but the data ends after one pass",
     Remedy{"data.repeat", "true"}},
    {"steps-required", [](const Workload& w) { return trains(w) && !w.run.steps; },
     "the chip must know how many steps to train for before it starts",
     Remedy{"run.steps", "1000"}},
    {"format-on-chip", uses_other_foreign_format,
     "the precision names a format that the chip does not have; it is simulated as if it did",
     std::nullopt, "use one of the chip's numerics.formats, or add this one to them",
     Finding::Severity::warning},
    {"bfloat16-not-float16", uses_float16_for_bfloat16,
     "the chip has no float16 matrix unit, so products get float16's range and bfloat16's digits",
     Remedy{"precision.policy", "mixed_bfloat16"}, "", Finding::Severity::warning},
    {"float32-output",
     [](const Workload& w) {
       return w.run.mode != Mode::predict && w.precision.policy_of(kLossLayer).master != kFloat32;
     },
     "the outputs are not cast to float32 before the loss, which loses most of its digits",
     Remedy{"precision.layers.loss", "float32"}, "use a mixed policy", Finding::Severity::warning},
    {"matrix-format-required", keeps_foreign_products,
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

/// Another program's file has no keys to edit.
std::string fix_of(const Rule& rule, bool is_imported) {
  if (!rule.remedy) return std::string(rule.other_way);
  const std::string change =
      is_imported ? fmt::format("pass --set {}={}", rule.remedy->key, rule.remedy->value)
                  : fmt::format("set {}: {}", rule.remedy->key, rule.remedy->value);
  return rule.other_way.empty() ? change : fmt::format("{}, or {}", change, rule.other_way);
}

}  // namespace

std::vector<Finding> check_rules(const Workload& workload) {
  std::vector<Finding> findings;
  for (const std::string& name : workload.chip.rules) {
    const Rule& rule = rule_named(name);
    if (!rule.broken(workload)) continue;
    findings.push_back({.rule = name,
                        .severity = rule.severity,
                        .message = std::string(rule.message),
                        .fix = fix_of(rule, workload.document.provenance.has_value())});
  }
  return findings;
}

std::optional<Remedy> remedy_for(std::string_view rule) { return rule_named(rule).remedy; }

std::vector<std::string_view> rule_names() {
  std::vector<std::string_view> names;
  for (const Rule& rule : kRules) names.push_back(rule.name);
  return names;
}

}  // namespace wafersim
