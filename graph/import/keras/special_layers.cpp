#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "graph/import/keras/layer_classes.h"

// The layers that differ in training, or that go by other names or arguments here.

namespace wafersim::keras {

Id noise(Call& call, Tree& arguments) {
  if (call.take({"data_format"}) == "channels_first" && arguments.contains("rate")) {
    arguments["type"] = "dropout";
    arguments["noise_shape"] = {nullptr, nullptr, 1, 1};
  }
  // Keras 3 writes down this layer's default of `training=False`, and overrides it in training.
  const bool is_off =
      call.in_inference() && (call.around.inference || call.around.major_version < 3);
  if (is_off) arguments = {{"type", "identity"}};
  return plain(call, arguments);
}

Id batch_normalization(Call& call, Tree& arguments) {
  call.take({"synchronized", "renorm_momentum", "renorm_clipping", "fused"});
  if (call.in_inference() && !call.around.frozen && call.layer.trainable()) {
    call.note("batch normalization with training=False is frozen, its scale and shift too");
    arguments["trainable"] = false;
  }
  return plain(call, arguments);
}

Id training_only(Call& call, Tree& /*arguments*/) {
  for (const std::string& key : call.untaken()) call.take({key});
  call.note("augmentation and alpha dropout are left out, also in training");
  return call.emit({{"type", "identity"}}, {call.input()});
}

Id leaky_relu(Call& call, Tree& arguments) {
  const KerasJson& alpha = call.take({"alpha"});
  if (!alpha.is_null()) arguments["negative_slope"] = tidied(alpha);
  return plain(call, arguments);
}

Id thresholded_relu(Call& call, Tree& /*arguments*/) {
  return call.emit({{"type", "re_lu"}, {"threshold", tidied(call.take({"theta"}))}}, call.inputs());
}

Id normalization(Call& call, Tree& arguments) {
  const KerasJson& axis = call.take({"axis"});
  if (axis != -1 && axis != KerasJson{-1}) {
    arguments["axis"] = axis.is_null() ? Tree::array() : tidied(axis);
  }
  const KerasJson& mean = call.take({"mean"});
  const KerasJson& variance = call.take({"variance"});
  if (mean.is_null()) return plain(call, arguments);

  // Statistics that were given to the layer are no weights of it.
  const size_t count = std::max(mean.size(), variance.size());
  const bool on_last_axis =
      !arguments.contains("axis") || axis == KerasJson{call.shape(call.input()).size()};
  if (count > 1 && !on_last_axis) throw Untranslatable("with given statistics on another axis");
  Tree rescaling{{"type", "rescaling"}};
  for (size_t i = 0; i < count; ++i) {
    const auto at = [&](const KerasJson& list) -> double {
      return list.is_array() ? list.at(list.size() == 1 ? 0 : i) : list;
    };
    const double deviation = std::max(std::sqrt(at(variance)), 1e-7);
    const bool inverts = arguments.contains("invert");
    rescaling["scale"].push_back(inverts ? deviation : 1 / deviation);
    rescaling["offset"].push_back(inverts ? at(mean) : -at(mean) / deviation);
  }
  return plain(call, rescaling);
}

Id time_distributed(Call& call, Tree& /*arguments*/) {
  constexpr std::string_view kOnLastAxis[] = {"Dense", "Activation", "Dropout",
                                              "ReLU",  "LeakyReLU",  "ELU"};
  call.take({"layer"});
  KerasLayer& inner = *call.layer.members.at(0).layer;
  if (inner.class_name == "Flatten") {
    const Tree steps = {call.shape(call.input()).front(), -1};
    return call.emit({{"type", "reshape"}, {"target_shape", steps}}, call.inputs());
  }
  if (std::ranges::count(kOnLastAxis, inner.class_name) == 0) {
    throw Untranslatable("of " + in_quotes(inner.class_name));
  }
  inner.name = call.layer.name;
  Call inner_call = call.nested(inner, call.input());
  const Id y = translate_layer(inner_call);
  call.network[y].masks.clear();  // The wrapper's class decides on the mask.
  return y;
}

/// ConvNeXt's, from keras.applications.
Id layer_scale(Call& call, Tree& /*arguments*/) {
  if (!text_field(*call.layer.entry, "module").ends_with(".applications.convnext")) {
    throw Untranslatable("");
  }
  Tree scaling{{"type", "formula"}, {"formula", "a * gamma"}};
  scaling["weights"]["gamma"] = {call.take({"projection_dim"})};
  const Tree start{{"type", "constant"}, {"value", tidied(call.take({"init_values"}))}};
  if (!call.around.has_weights) scaling["gamma_initializer"] = start;
  return plain(call, scaling);
}

}  // namespace wafersim::keras
