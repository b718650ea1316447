#include "graph/import/keras/layer_classes.h"

#include <algorithm>
#include <optional>

namespace wafersim::keras {
namespace {

/// Those that need more than their arguments carried over. The others are in their LayerType.
const LayerClass kClasses[] = {
    {{"Embedding"}, R"({"input_dim": null, "output_dim": null})", embedding},

    {{"LeakyReLU"}, R"({"negative_slope": null})", leaky_relu, KerasMask::kept},
    {{"ThresholdedReLU"}, "{}", thresholded_relu, KerasMask::kept},
    {{"Softmax"}, R"({"axis": -1})", softmax},

    {{"Conv1D", "Conv2D"},
     R"({"filters": null, "kernel_size": null, "strides": 1, "padding": "valid",
         "dilation_rate": 1, "groups": 1, "use_bias": true})",
     spatial},
    {{"Conv1DTranspose", "Conv2DTranspose"},
     R"({"filters": null, "kernel_size": null, "strides": 1, "padding": "valid",
         "dilation_rate": 1, "output_padding": null, "groups": 1, "use_bias": true})",
     spatial},
    {{"DepthwiseConv1D", "DepthwiseConv2D", "SeparableConv1D", "SeparableConv2D"},
     R"({"filters": null, "kernel_size": null, "strides": 1, "padding": "valid",
         "dilation_rate": 1, "depth_multiplier": 1, "use_bias": true})",
     depthwise},
    {{"MaxPooling1D", "MaxPooling2D", "AveragePooling1D", "AveragePooling2D"},
     R"({"pool_size": 2, "strides": null, "padding": "valid"})",
     pooling},
    {{"GlobalAveragePooling1D"}, R"({"keepdims": false})", mean_of_steps},
    {{"GlobalAveragePooling2D", "GlobalMaxPooling1D", "GlobalMaxPooling2D"},
     R"({"keepdims": false})",
     spatial},
    {{"UpSampling1D", "UpSampling2D"}, R"({"size": 2, "interpolation": "nearest"})", up_sampling},
    {{"ZeroPadding1D", "ZeroPadding2D"}, R"({"padding": 1})", spatial},
    {{"Cropping1D", "Cropping2D"}, R"({"cropping": null})", spatial},
    {{"CenterCrop"}, "{}", center_crop},
    {{"RandomCrop"}, "{}", random_crop},
    {{"Resizing"}, R"({"interpolation": "bilinear", "antialias": false})", resizing},

    {{"BatchNormalization", "BatchNormalizationV1", "SyncBatchNormalization"},
     R"({"axis": -1, "momentum": 0.99, "epsilon": 0.001, "center": true, "scale": true})",
     batch_normalization,
     KerasMask::kept},
    {{"GroupNormalization"},
     R"({"groups": 32, "axis": -1, "epsilon": 0.001, "center": true, "scale": true})",
     unmasked},
    {{"Normalization"}, R"({"invert": false})", normalization, KerasMask::kept_in_keras3},
    {{"LayerScale"}, "{}", layer_scale},

    {{"MultiHeadAttention"},
     R"({"num_heads": null, "key_dim": null, "value_dim": null, "output_shape": null, "dropout": 0,
         "seed": null, "use_bias": true, "use_causal_mask": false, "sliding_window": null})",
     attention_of_heads},
    {{"GroupedQueryAttention", "GroupQueryAttention"},
     R"({"head_dim": null, "num_query_heads": null, "num_key_value_heads": null, "dropout": 0,
         "seed": null, "use_bias": true, "use_causal_mask": false, "sliding_window": null})",
     attention_of_heads},
    {{"Attention"},
     R"({"use_scale": false, "score_mode": "dot", "dropout": 0, "seed": null,
         "use_causal_mask": false})",
     unmasked},

    {{"Flatten"}, "{}", spatial},
    {{"TimeDistributed"}, "{}", time_distributed, KerasMask::kept_in_keras2},

    {{"Dropout", "SpatialDropout1D", "SpatialDropout2D", "GaussianDropout", "GaussianNoise"},
     R"({"rate": null, "stddev": null, "noise_shape": null, "seed": null})",
     noise,
     KerasMask::kept},
    {{"AlphaDropout"}, "{}", training_only, KerasMask::kept},
    {{"AugMix",
      "CutMix",
      "MixUp",
      "RandAugment",
      "RandomBrightness",
      "RandomColorDegeneration",
      "RandomColorJitter",
      "RandomContrast",
      "RandomElasticTransform",
      "RandomErasing",
      "RandomFlip",
      "RandomGaussianBlur",
      "RandomGrayscale",
      "RandomHeight",
      "RandomHue",
      "RandomInvert",
      "RandomPerspective",
      "RandomPosterization",
      "RandomRotation",
      "RandomSaturation",
      "RandomSharpness",
      "RandomShear",
      "RandomTranslation",
      "RandomWidth",
      "RandomZoom"},
     "{}",
     training_only},
};

std::optional<LayerClass> find_class(const KerasLayer& layer) {
  for (const LayerClass& row : kClasses) {
    if (std::ranges::count(row.names, layer.class_name) > 0) return row;
  }
  for (const LayerType& type : all_layers()) {
    const auto& [name, defaults, mask] = type.keras;
    if (!name.empty() && name == layer.class_name) return LayerClass{{name}, defaults, plain, mask};
  }
  return std::nullopt;
}

}  // namespace

Id plain(Call& call, Tree& arguments) { return call.emit(arguments, call.inputs()); }

bool is_known(const KerasLayer& layer) { return find_class(layer).has_value(); }

LayerClass class_of(const KerasLayer& layer) {
  if (!is_known(layer)) throw UnknownClass();
  return *find_class(layer);
}

}  // namespace wafersim::keras
