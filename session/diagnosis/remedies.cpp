#include "session/diagnosis/remedies.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>
#include <string>

#include "session/result/json.h"

namespace wafersim {
namespace {

using Phase = Fault::Phase;
using Rule = Fault::Rule;

// Two layers in float32 cost less than another format for the whole model, and three cost more.
enum Cost : uint8_t {
  kLowerRate = 1,
  kDynamicScale = 4,
  kFixedScale = 5,
  kLayerEpsilon = 6,
  kFloat32Sums = 7,
  kMixedPolicy = 10,
  kLayerInFloat32 = 12,
  kOptimizerEpsilon = 14,
  kOtherFormat = 30,
  kAllInFloat32 = 60,
};

/// Beside a layer in float32, one more that has no matrix product.
constexpr int kLightLayerInFloat32 = 2;

/// How far a fixed loss scale keeps the largest gradient from the end of the range.
constexpr int kBitsToSpare = 3;

/// The key of the list's item that made a layer, or of the transformer that has it.
std::optional<std::string> key_of_layer(const Workload& workload, int layer) {
  if (workload.document.find("model.transformer")) return "model.transformer";
  const auto list = workload.document.find("model.layers");
  if (!list || layer >= std::ssize(workload.model.layers)) return std::nullopt;
  const std::vector<Setting> items = list->items();
  const auto named = std::ranges::find_if(items, [&](const Setting& item) {
    const auto name = Section(item).find("name");
    return name && name->text() == workload.model.layers[layer].name;
  });
  if (named == items.end() && items.size() != workload.model.layers.size()) return std::nullopt;
  return fmt::format("model.layers.{}", named == items.end() ? layer : named - items.begin());
}

/// The loss follows the model's layers.
std::string name_of_layer(const Model& model, int layer) {
  return std::string(layer < std::ssize(model.layers) ? model.layers[layer].name : kLossLayer);
}

std::vector<int> layers_read_by(const Model& model, int layer) {
  std::vector<int> read;
  if (layer == std::ssize(model.layers)) {
    for (const ModelOutput& output : model.outputs) read.push_back(output.layer);
    return read;
  }
  for (const ModelNode input : model.layers[layer].inputs) {
    if (!input.is_input()) read.push_back(input.number);
  }
  return read;
}

/// Those on any path from `first` to `last`, and those two.
std::set<int> layers_between(const Model& model, int first, int last) {
  std::set<int> reached{first};
  const auto is_reached = [&](int layer) { return reached.contains(layer); };
  for (int layer = first + 1; layer < last; ++layer) {
    if (std::ranges::any_of(layers_read_by(model, layer), is_reached)) reached.insert(layer);
  }
  std::set<int> between{first, last};
  for (int layer = last; layer > first; --layer) {
    if (!between.contains(layer)) continue;
    for (const int input : layers_read_by(model, layer)) {
      if (is_reached(input)) between.insert(input);
    }
  }
  return between;
}

class Proposals {
 public:
  Proposals(const Fault& fault, const Workload& workload)
      : fault_(fault),
        workload_(workload),
        precision_(workload.precision),
        layer_(name_of_layer(workload.model, fault.layer)) {}

  std::vector<Remedy> all(bool loss_exploded) && {
    if (loss_exploded) lower_rates();
    if (fault_.phase == Phase::backward) loss_scales();
    if (fault_.rule == Rule::constant_flushed || divides_by_zero()) larger_epsilon();
    if (fault_.in_narrow_sum) add(kFloat32Sums, "precision.accumulate", "float32");
    if (narrow_format().bits() < kFloat32.bits()) {
      wider_policies();
      whole_stretch();
      other_formats();
    }
    return std::move(remedies_);
  }

 private:
  void add(int cost, std::string key, std::string value, bool changes_model = false) {
    remedies_.push_back({cost, {{std::move(key), std::move(value)}}, changes_model});
  }

  /// An op in float32 that fails only beside the shadow has been given damaged operands.
  Format narrow_format() const {
    const bool inherits = fault_.format.bits() == kFloat32.bits() && fault_.is_finite_in_shadow;
    return inherits ? precision_.policy.compute : fault_.format;
  }

  /// An optimizer that is only named, or left out, has no keys to change.
  void give_optimizer(int cost, const std::string& key, const std::string& value) {
    if (workload_.document.find("optimizer.type")) return add(cost, "optimizer." + key, value);
    add(cost, "optimizer",
        fmt::format("{{type: {}, {}: {}}}", workload_.optimizer.type, key, value));
  }

  bool divides_by_zero() const {
    return fault_.witness.op == name_of(Function::divide) && fault_.witness.operands.back() == 0;
  }

  void lower_rates() {
    const auto given = workload_.document.find("optimizer.learning_rate");
    if (given && !given->is_number()) return;
    for (const int digits : {1, 2, 4}) {
      const double rate = workload_.optimizer.learning_rate(0) / std::pow(10, digits);
      give_optimizer(kLowerRate, "learning_rate", fmt::format("{:g}", rate));
    }
  }

  void loss_scales() {
    if (precision_.scaling == Precision::Scaling::dynamic) return;
    // Enough to bring the op's largest result to a little below the end of the range.
    const double room = std::floor(std::log2(fault_.format.largest() / fault_.shadow_largest));
    const double fitting =
        std::exp2(std::floor(std::log2(fault_.loss_scale)) + room - kBitsToSpare);
    if (fault_.rule == Rule::gradient_underflow) {
      add(kDynamicScale, "precision.loss_scale", "dynamic");
      for (const int scale : {1 << 15, 1 << 10}) {
        if (scale > fault_.loss_scale)
          add(kFixedScale, "precision.loss_scale", std::to_string(scale));
      }
    } else if (fault_.leaves_range && fitting < fault_.loss_scale) {
      add(kDynamicScale, "precision.loss_scale", "dynamic");
      add(kFixedScale, "precision.loss_scale", fmt::format("{}", fitting));
    }
  }

  /// PyTorch's default for a normalization, and Keras's for an optimizer.
  void larger_epsilon() {
    if (fault_.phase == Phase::update) {
      if (fault_.format.bits() == kFloat32.bits())
        give_optimizer(kOptimizerEpsilon, "epsilon", "1e-7");
    } else if (const auto key = key_of_layer(workload_, fault_.layer)) {
      add(kLayerEpsilon, *key + ".epsilon", "1e-5", /*changes_model=*/true);
    }
  }

  void wider_policies() {
    const Policy& own = precision_.policy_of(layer_);
    const NumericsSpec& chip = workload_.chip.numerics;
    const bool is_foreign = !chip.has(own.compute);
    if (is_foreign || own.master.bits() < kFloat32.bits()) {
      const std::string mixed = is_foreign ? chip.policy : std::string(kMixedPrefix) + own.name;
      if (precision_.layers.contains(layer_)) {
        give_layers(kMixedPolicy, {layer_}, mixed);
      } else {
        add(kMixedPolicy, "precision.policy", mixed);
      }
    }
    if (own.compute.bits() < kFloat32.bits()) give_layers(kLayerInFloat32, {layer_}, "float32");
    // A compiler's mode may narrow what the policies leave wide.
    if (precision_.mode && precision_.mode != PrecisionMode::force_fp32) {
      add(kMixedPolicy, "precision.precision_mode", "cube_fp16in_fp32out");
      add(kOtherFormat, "precision.precision_mode", "force_fp32");
    }
  }

  /// A tiny value survives only if no layer between its making and its use rounds it.
  void whole_stretch() {
    if (fault_.far_layer.value_or(fault_.layer) == fault_.layer) return;
    const Model& model = workload_.model;
    const auto [first, last] = std::minmax(fault_.layer, *fault_.far_layer);
    std::vector<std::string> names;
    int cost = kLayerInFloat32;
    for (const int number : layers_between(model, first, last)) {
      const Layer* layer = number < std::ssize(model.layers) ? &model.layers[number] : nullptr;
      std::string name = name_of_layer(model, number);
      if (layer != nullptr && layer->work != Layer::Work::computes) continue;
      if (precision_.policy_of(name).compute == kFloat32) continue;
      cost += layer != nullptr && layer->flops_per_sample > 0 ? int{kLayerInFloat32}
                                                              : kLightLayerInFloat32;
      names.push_back(std::move(name));
    }
    if (!names.empty()) give_layers(cost, names, "float32");
  }

  /// A flag's key ends at `=` and is split at `.`, so a name that has either must go in a whole
  /// map.
  void give_layers(int cost, const std::vector<std::string>& names, const std::string& policy) {
    const auto is_plain = [](const std::string& name) {
      return name.find_first_of("=.") == std::string::npos;
    };
    if (std::ranges::all_of(names, is_plain)) {
      Remedy& remedy = remedies_.emplace_back(Remedy{cost});
      for (const std::string& name : names) {
        remedy.changes.push_back({"precision.layers." + name, policy});
      }
      return;
    }
    Json map;
    for (const auto& [name, own] : precision_.layers) map[name] = own.name;
    for (const std::string& name : names) map[name] = policy;
    add(cost, "precision.layers", map.dump(-1, ' ', false, Json::error_handler_t::replace));
  }

  void other_formats() {
    for (const auto& [name, format] : workload_.chip.numerics.formats) {
      if (format.bits() < kFloat32.bits() && format.exponent_bits > narrow_format().exponent_bits) {
        add(kOtherFormat, "precision.policy", std::string(kMixedPrefix) + name);
      }
    }
    add(kAllInFloat32, "precision.policy", "float32");
  }

  const Fault& fault_;
  const Workload& workload_;
  const Precision& precision_;
  std::string layer_;
  std::vector<Remedy> remedies_;
};

}  // namespace

std::vector<Remedy> remedies_for(const Fault& fault, const Workload& workload, bool loss_exploded) {
  return Proposals(fault, workload).all(loss_exploded);
}

}  // namespace wafersim
