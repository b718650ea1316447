#include "graph/precision.h"

#include <fmt/core.h>

#include "graph/choice.h"
#include "graph/limits.h"

namespace wafersim {
namespace {

constexpr Policy kPolicies[] = {
    {"float32", kFloat32, kFloat32},         {"float16", kFloat16, kFloat16},
    {"bfloat16", kBFloat16, kBFloat16},      {"mixed_float16", kFloat16, kFloat32},
    {"mixed_bfloat16", kBFloat16, kFloat32}, {"mixed_cbfloat16", kCbFloat16, kFloat32},
};

void read_layer_policies(Section layers, const Model& model, Precision& precision) {
  const auto read = [&](std::string_view layer) {
    if (const auto name = layers.find(layer)) {
      precision.layers.emplace(layer, choose(*name, kPolicies));
    }
  };
  for (const Layer& layer : model.layers) read(layer.name);
  read(kLossLayer);
  layers.finish();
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
  } else if (setting.text() == "dynamic") {
    precision.scaling = Precision::Scaling::dynamic;
  } else if (setting.text() != "none") {
    setting.refuse(fmt::format("'{}' is not a loss scale", setting.text()), kFix);
  }
}

void require_only(Section& section, std::string_view key, std::string_view supported) {
  const auto setting = section.find(key);
  if (!setting || setting->text() == supported) return;
  setting->refuse(fmt::format("{}: {} is not supported", key, setting->text()),
                  fmt::format("use {}, which is the default", supported));
}

}  // namespace

std::vector<std::string_view> policy_names() {
  std::vector<std::string_view> names;
  for (const Policy& policy : kPolicies) names.push_back(policy.name);
  return names;
}

const Policy& Precision::policy_of(std::string_view layer) const {
  const auto own = layers.find(layer);
  return own == layers.end() ? policy : own->second;
}

Precision read_precision(const Setting& setting, const Model& model,
                         std::string_view default_policy) {
  Section section(setting);
  const auto named = section.find("policy");
  Precision precision{choose(
      named ? *named : Setting::parse(default_policy, "the chip's numerics.policy"), kPolicies)};
  if (const auto layers = section.find("layers")) {
    read_layer_policies(Section(*layers), model, precision);
  }
  if (const auto scale = section.find("loss_scale")) read_loss_scale(*scale, precision);
  if (const auto sums = section.find("accumulate")) {
    constexpr std::string_view kSums[] = {"float32", "mixed"};
    precision.narrow_sums = sums->choice(kSums) == 1;
  }
  require_only(section, "rounding", "nearest_even");
  section.finish();
  return precision;
}

}  // namespace wafersim
