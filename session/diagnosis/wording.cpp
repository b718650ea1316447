#include "session/diagnosis/wording.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "session/diagnosis/keras_terms.h"

namespace wafersim {
namespace {

struct RuleText {
  std::string_view name;
  std::string_view advice;  ///< For when there is no cure to name.
};

constexpr RuleText kRuleTexts[] = {
    {"overflow", "make the values that go into it smaller"},
    {"invalid",
     "keep NaNs and infinities out of the data and the weights, and each op within its domain"},
    {"underflow", "make the values that go into it larger"},
    {"gradient-underflow", "scale the loss, and keep the optimizer in float32"},
    {"constant-flushed", "use a constant that the format can hold"},
    {"constant-overflow", "use a constant that the format can hold, such as -1e4 for a mask"},
    {"update-stalled", "keep the weights in float32, or round stochastically"},
    {"sum-stalled", "accumulate in float32"},
    {"silent-saturation", "make the values that go into it smaller"},
};

std::string shell_word(const std::string& text) {
  const auto is_plain = [](unsigned char c) {
    return (c < 128 && std::isalnum(c) != 0) ||
           std::string_view("_-+=./,:").find(char(c)) != std::string_view::npos;
  };
  if (std::ranges::all_of(text, is_plain)) return text;
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + '\'';
}

/// Smaller values do not help an op that has no finite result in any format.
std::string_view general_advice(const Fault& fault) {
  const bool is_too_large =
      fault.rule == Fault::Rule::overflow || fault.rule == Fault::Rule::silent_saturation;
  const Witness& witness = fault.witness;
  if (fault.far_layer && fault.rule != Fault::Rule::constant_flushed) {
    return "keep that value away from 0, or compute in float32 from there to here";
  }
  const bool is_undefined = is_too_large && !std::isfinite(witness.exact) &&
                            (std::isnan(witness.exact) || !std::isnormal(witness.operands.back()));
  return kRuleTexts[size_t(is_undefined ? Fault::Rule::invalid : fault.rule)].advice;
}

std::string fix_for(const Fault& fault, const Result& result) {
  const Diagnosis& diagnosis = *result.diagnosis;
  const std::string_view advice = general_advice(fault);
  if (!fault.is_harmful)
    return fmt::format("it did no harm in the examined steps; to be safe, {}", advice);
  if (const Cure* cure = diagnosis.cure()) {
    const std::optional<std::string> in_keras = in_terms_of_keras(cure->changes, result);
    return fmt::format("{}the run has no fault with {}", in_keras ? *in_keras + "; " : "",
                       as_flags(cure->changes));
  }
  return fmt::format(
      "{}; {}",
      diagnosis.cures.empty() ? "no setting can cure it" : "no cure that was tried worked", advice);
}

Finding finding_for(const Fault& fault, const Result& result) {
  std::string message = fmt::format("{}, {}", place_in_words(fault, result), fault.witness.text);
  if (fault.consequence) message += "; then " + fault.consequence->text;
  return {.rule = std::string(name_of(fault.rule)),
          .severity = fault.is_harmful ? Finding::Severity::error : Finding::Severity::warning,
          .message = std::move(message),
          .fix = fix_for(fault, result),
          .layer = result.layers[fault.layer].name,
          .step = fault.step};
}

/// No op is at fault where nearly equal values cancel, but the answer is wrong all the same.
void warn_of_lost_digits(Result& result) {
  constexpr double kFarOff = 0.25;
  const auto& layers = result.diagnosis->layers;
  const auto error_of = [](const auto& layer) {
    return layer[Quantity::activations].error.relative();
  };
  const auto is_far_off = [&](const auto& layer) {
    return std::isfinite(error_of(layer)) && error_of(layer) > kFarOff;
  };
  const auto last = std::find_if(layers.rbegin(), layers.rend(), [](const auto& layer) {
    return layer[Quantity::activations].error.count > 0;
  });
  if (last == layers.rend() || !is_far_off(*last)) return;

  const auto first = std::ranges::find_if(layers, is_far_off);
  const std::string& name = result.layers[first - layers.begin()].name;
  result.warn(
      "digits-lost",
      fmt::format("the output of {} is {:.0f}% from the shadow's, though no op is at fault; "
                  "the layer needs more digits than its values have",
                  name, 100 * error_of(*first)),
      "center its inputs, or give it and the layers that feed it float32 in precision.layers");
  result.findings.back().layer = name;
}

}  // namespace

std::string_view name_of(Fault::Rule rule) { return kRuleTexts[size_t(rule)].name; }

std::string_view name_of(Fault::Phase phase) {
  constexpr std::string_view kNames[] = {"forward", "backward", "update"};
  return kNames[size_t(phase)];
}

std::string place_in_words(const Fault& fault, const Result& result) {
  return fmt::format("in step {}, in the {}{} of {}", fault.step, name_of(fault.phase),
                     fault.phase == Fault::Phase::update ? "" : " pass",
                     result.layers[fault.layer].name);
}

std::string as_flags(const std::vector<KeyValue>& changes) {
  std::vector<std::string> flags;
  for (const auto& [key, value] : changes)
    flags.push_back("--set " + shell_word(key + '=' + value));
  return fmt::format("{}", fmt::join(flags, " "));
}

void report_faults(Result& result) {
  const std::vector<Fault>& faults = result.diagnosis->faults;
  const auto explains_divergence = [](const Fault& fault) {
    return fault.is_harmful && fault.leaves_range;
  };
  if (std::ranges::any_of(faults, explains_divergence)) {
    std::erase_if(result.findings, [](const Finding& finding) {
      return finding.rule == name_of(Fault::Rule::overflow) ||
             finding.rule == name_of(Fault::Rule::invalid) || finding.rule == "not-finite";
    });
  }
  for (const Fault& fault : faults) result.findings.push_back(finding_for(fault, result));
  if (result.diagnosis->first_fault() == nullptr) warn_of_lost_digits(result);
}

}  // namespace wafersim
