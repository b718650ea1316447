#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "graph/import/keras/call.h"

namespace wafersim::keras {

/// Changes the arguments that carried over where it must, and adds the layer.
using Emitter = Id(Call& call, Tree& arguments);

Emitter plain;
// spatial_layers.cpp
Emitter spatial, depthwise, pooling, center_crop, random_crop, resizing, up_sampling;
// masked_layers.cpp
Emitter unmasked, embedding, mean_of_steps, attention_of_heads;
// special_layers.cpp
Emitter noise, batch_normalization, training_only, leaky_relu, thresholded_relu, normalization,
    time_distributed, layer_scale, softmax;

/// Gives a layer's result the mask of its inputs.
void pass_masks_on(Call& call, Id result);

/// Which versions of Keras pass a mask through a class, as its `supports_masking` says.
enum class Mask : uint8_t { dropped, kept, kept_in_keras2, kept_in_keras3 };

/// Most layers have the same arguments here as in Keras, so a row of a table says all.
struct LayerClass {
  std::vector<std::string_view> names;
  /// A JSON map of the arguments that carry over. One that has the value given here is left out.
  std::string_view defaults = "{}";
  Emitter* emit = plain;
  Mask mask = Mask::dropped;

  bool keeps_mask(int major_version) const {
    return mask == Mask::kept ||
           mask == (major_version < 3 ? Mask::kept_in_keras2 : Mask::kept_in_keras3);
  }
};

bool is_known(const KerasLayer& layer);
/// Throws UnknownClass if there is none.
const LayerClass& class_of(const KerasLayer& layer);

}  // namespace wafersim::keras
