#pragma once

#include <string_view>
#include <vector>

#include "graph/import/keras/call.h"
#include "graph/layers/layer_type.h"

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

/// How some classes are translated. `defaults` and `mask` are as in a KerasClass.
struct LayerClass {
  std::vector<std::string_view> names;
  std::string_view defaults = "{}";
  Emitter* emit = plain;
  KerasMask mask = KerasMask::dropped;

  bool keeps_mask(int major_version) const {
    return mask == KerasMask::kept ||
           mask == (major_version < 3 ? KerasMask::kept_in_keras2 : KerasMask::kept_in_keras3);
  }
};

bool is_known(const KerasLayer& layer);
/// Throws UnknownClass if there is none.
LayerClass class_of(const KerasLayer& layer);

}  // namespace wafersim::keras
