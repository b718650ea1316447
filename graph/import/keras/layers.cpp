#include <algorithm>
#include <utility>

#include "graph/import/keras/layer_classes.h"
#include "graph/import/keras/objects.h"

// What all layers have in common: arguments, initializers, regularizers and activations.

namespace wafersim::keras {
namespace {

/// `[3, 3]` is 3, unless the list is a shape or names several axes.
Tree shortened(const std::string& key, Tree value) {
  constexpr std::string_view kLists[] = {"target_shape", "dims", "noise_shape", "output_shape",
                                         "shared_axes"};
  if (std::ranges::count(kLists, key) > 0) return value;
  while (value.is_array() && !value.empty() &&
         std::ranges::count(value, value.front()) == std::ssize(value)) {
    // [[0, 1], [0, 1]] is not [0, 1].
    Tree first = shortened(key, value.front());
    if (first.is_array()) break;
    value = std::move(first);
  }
  return value;
}

Tree own_arguments(Call& call, const LayerClass& row) {
  Tree arguments{{"type", snake_case(call.layer.class_name)}};
  const Tree defaults = Tree::parse(row.defaults);
  for (const auto& [key, usual] : defaults.items()) {
    const Tree value = shortened(key, tidied(call.take({key})));
    if (!value.is_null() && value != usual) arguments[key] = value;
  }
  // Keras 2 counts the last axis from the start.
  if (arguments.contains("axis") && arguments["axis"] == call.shape(call.inputs().at(0)).size()) {
    arguments.erase("axis");
  }
  return arguments;
}

void add_weight_arguments(Call& call, Tree& arguments) {
  for (const std::string& key : call.untaken()) {
    if (key.ends_with("_initializer")) {
      const Tree start = translate_initializer(call.take({key}));
      const bool is_kernel = key.starts_with("kernel") || key.ends_with("wise_initializer");
      const bool is_usual =
          is_kernel ? start == "glorot_uniform" : key.starts_with("bias") && start == "zeros";
      if (!call.around.has_weights && !is_usual) arguments[key] = start;
    } else if (key.ends_with("_regularizer") && key != "activity_regularizer") {
      const Tree penalty = translate_regularizer(call.take({key}));
      if (!penalty.is_null()) arguments[key] = penalty;
    } else if (key.ends_with("_constraint")) {
      call.take({key});
      call.note("training keeps no constraint on weights");
    }
  }
}

/// Returns whether the activation can be an argument of the layer.
bool add_activation(Call& call, Tree& arguments) {
  const KerasJson& activation = call.take({"activation"});
  std::string name = name_of_object(activation);
  if (name.ends_with("softmax_v2")) name.erase(name.rfind('_'));
  const bool is_layer = field(activation, "config").is_object();
  const bool apart = is_layer || (name == "hard_sigmoid" && call.around.major_version < 3) ||
                     (name == "softmax" && call.take({"data_format"}) == "channels_first");
  if (!apart && !name.empty() && name != "linear") arguments["activation"] = name;
  if (arguments == Tree{{"type", "activation"}}) arguments["type"] = "identity";
  return !apart;
}

Id activated_apart(Call& call, Id x) {
  const KerasJson& activation = call.take({"activation"});
  if (field(activation, "config").is_object()) {
    KerasLayer& layer = call.network.keep(read_hierarchy(activation, call.around.major_version));
    layer.name = call.layer.name + "_activation";
    Call inner = call.nested(layer, x);
    const Id y = translate_layer(inner);
    if (!layer.weights.empty()) throw Untranslatable("with an activation that has weights");
    call.network[y].holder = nullptr;
    return y;
  }
  if (name_of_object(activation) != "hard_sigmoid")
    throw Untranslatable("with a softmax over width");
  // Keras 2's is steeper than Keras 3's.
  return call.emit_part("activation",
                        {{"type", "formula"}, {"formula", "min(max(0.2 * a + 0.5, 0), 1)"}}, {x});
}

Id with_activity_penalty(Call& call, Id y) {
  const KerasJson& regularizer = call.take({"activity_regularizer"});
  if (regularizer.is_null() || call.layer.class_name == "ActivityRegularization") return y;
  Tree penalty = translate_regularizer(regularizer);
  if (penalty.is_null()) return y;
  penalty["type"] = "activity_regularization";
  return call.emit_part("activity", penalty, {y});
}

}  // namespace

Id translate_layer(Call& call) {
  if (call.layer.kind == KerasLayer::Kind::custom) throw Untranslatable("(a custom class)");
  const LayerClass row = class_of(call.layer);
  Tree arguments = own_arguments(call, row);
  add_weight_arguments(call, arguments);
  const bool activated = add_activation(call, arguments);
  Id y = row.emit(call, arguments);
  if (!activated) y = activated_apart(call, y);
  y = with_activity_penalty(call, y);
  call.finish();
  if (row.keeps_mask(call.around.major_version)) pass_masks_on(call, y);
  return y;
}

}  // namespace wafersim::keras
