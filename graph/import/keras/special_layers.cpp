#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.h"
#include "graph/import/keras/layer_classes.h"

// The layers that differ in training, or that go by other names or arguments here.

namespace wafersim::keras {
namespace {

Id reshaped_part(Call& call, Id x, const Shape& shape) {
  return call.emit_part("reshape", {{"type", "reshape"}, {"target_shape", shape}}, {x});
}

/// Calls a layer on each step in turn, with the same weights.
Id step_by_step(Call& call, KerasLayer& inner) {
  constexpr int64_t kMostSteps = 1024;
  const Shape input = call.shape(call.input());
  if (input[0] > kMostSteps) throw Untranslatable(fmt::format("of over {} steps", kMostSteps));
  if (input.size() < 2) throw Untranslatable("whose steps have no axis");
  std::vector<Id> results;
  for (int64_t step = 0; step < input[0]; ++step) {
    const Tree one{{"type", "slice"}, {"axis", 1}, {"start", step}, {"stop", step + 1}};
    const Id x = call.emit_part("step", one, {call.input()});
    Call inner_call = call.nested(inner, reshaped_part(call, x, {input.begin() + 1, input.end()}));
    const Id y = translate_layer(inner_call);
    Shape shape = call.shape(y);
    shape.insert(shape.begin(), 1);
    results.push_back(reshaped_part(call, y, shape));
  }
  return call.emit_part("steps", {{"type", "concatenate"}, {"axis", 1}}, results);
}

/// Keras 2 hands images and volumes to a kernel of TensorFlow's, whose variance is the unbiased
/// one.
bool is_fused(Call& call, const Tree& arguments) {
  const auto rank = static_cast<int>(call.shape(call.input()).size());
  const Tree axis = arguments.value("axis", Tree(-1));
  return call.around.major_version < 3 && (rank == 3 || rank == 4) &&
         (axis == -1 || axis == 1 || axis == -rank) && call.take({"synchronized"}) != true &&
         call.layer.class_name != "SyncBatchNormalization";
}

}  // namespace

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
  arguments["type"] = "batch_normalization";
  call.take({"synchronized", "renorm_momentum", "renorm_clipping", "fused"});
  if (is_fused(call, arguments)) arguments["unbiased"] = true;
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

/// Several axes count as one, if they are neighbours.
Id softmax(Call& call, Tree& arguments) {
  const Tree given = arguments.value("axis", Tree());
  if (!given.is_array()) return unmasked(call, arguments);
  if (!call.network[call.input()].masks.empty())
    throw Untranslatable("with a mask, as from mask_zero");
  const Shape input = call.shape(call.input());
  std::set<int64_t> axes;
  for (const Tree& item : given) {
    const int64_t axis = whole_in(item);
    axes.insert(axis < 0 ? axis + std::ssize(input) : axis - 1);
  }
  if (axes.empty() || *axes.begin() < 0 || *axes.rbegin() >= std::ssize(input) ||
      *axes.rbegin() - *axes.begin() >= std::ssize(axes)) {
    throw Untranslatable("over axes that are not neighbours in a sample");
  }
  Shape joined = input;
  const auto first = joined.begin() + *axes.begin();
  *first = element_count({first, first + std::ssize(axes)});
  joined.erase(first + 1, first + std::ssize(axes));
  arguments["axis"] = *axes.begin() + 1;
  return reshaped_part(call, call.emit(arguments, {reshaped_part(call, call.input(), joined)}),
                       input);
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
  inner.name = call.layer.name;
  if (std::ranges::count(kOnLastAxis, inner.class_name) == 0) {
    // Versions of Keras differ on whether the batch's statistics span the steps.
    const bool is_plain =
        !inner.is_model() && inner.class_name.find("BatchNorm") == std::string::npos;
    if (!is_plain || !is_known(inner)) throw Untranslatable("of " + in_quotes(inner.class_name));
    return step_by_step(call, inner);
  }
  Call inner_call = call.nested(inner, call.input());
  const Id y = translate_layer(inner_call);
  call.network[y].masks.clear();  // The wrapper's class decides on the mask.
  return y;
}

/// ConvNeXt's, from keras.applications.
Id layer_scale(Call& call, Tree& /*arguments*/) {
  if (!text_field(*call.layer.entry, "module").ends_with(".applications.convnext")) {
    throw UnknownClass();
  }
  Tree scaling{{"type", "formula"}, {"formula", "a * gamma"}};
  scaling["weights"]["gamma"] = {call.take({"projection_dim"})};
  const Tree start{{"type", "constant"}, {"value", tidied(call.take({"init_values"}))}};
  if (!call.around.has_weights) scaling["gamma_initializer"] = start;
  return plain(call, scaling);
}

}  // namespace wafersim::keras
