#include "session/diagnosis/keras_terms.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <string_view>

#include "graph/import/translation.h"
#include "graph/model/model.h"

namespace wafersim {
namespace {

std::optional<std::string> rest_after(std::string_view prefix, const std::string& key) {
  return key.starts_with(prefix) ? std::optional(key.substr(prefix.size())) : std::nullopt;
}

/// Any change but of a policy.
std::optional<std::string> argument_in_keras(const KeyValue& change, const Result& result) {
  const auto& [key, value] = change;
  if (key == "precision.loss_scale" && value == "dynamic") {
    return "wrap the optimizer in keras.mixed_precision.LossScaleOptimizer";
  }
  if (const auto argument = rest_after("optimizer.", key)) {
    return fmt::format("give the optimizer {}={}", *argument, value);
  }
  if (const auto path = rest_after("model.layers.", key)) {
    return fmt::format("give {} {}={}", result.layers.at(std::stoul(*path)).name,
                       path->substr(path->find('.') + 1), value);
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> in_terms_of_keras(const std::vector<KeyValue>& changes,
                                             const Result& result) {
  if (!result.provenance || !result.provenance->kind.starts_with("Keras")) return std::nullopt;
  std::string policy = result.model.value().policy;
  std::vector<std::string> in_float32;
  std::vector<std::string> steps;
  for (const KeyValue& change : changes) {
    const auto layer = rest_after("precision.layers.", change.key);
    if (change.key == "precision.policy") {
      policy = change.value;
    } else if (layer && *layer != kLossLayer && change.value == "float32") {
      in_float32.push_back(*layer);
    } else if (auto step = argument_in_keras(change, result)) {
      steps.push_back(*std::move(step));
    } else {
      return std::nullopt;
    }
  }
  if (std::ranges::count(kKerasPolicies, policy) == 0) return std::nullopt;
  if (!in_float32.empty()) {
    steps.push_back(
        fmt::format("compute {} in float32 (give a layer dtype=\"float32\", and cast an "
                    "operation's input)",
                    fmt::join(in_float32, ", ")));
  }
  // In a file that is all float32, no layer could be told from the rest.
  steps.insert(steps.begin(),
               fmt::format("call keras.mixed_precision.set_global_policy(\"{}\")", policy));
  return fmt::format("in Keras, {}", fmt::join(steps, " and "));
}

}  // namespace wafersim
