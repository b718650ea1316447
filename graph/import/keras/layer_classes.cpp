#include "graph/import/keras/layer_classes.h"

#include <algorithm>

namespace wafersim::keras {
namespace {

const LayerClass kClasses[] = {
    {{"Dense"}, R"({"units": null, "use_bias": true})", plain, Mask::kept},
    {{"EinsumDense"}, R"({"equation": null, "output_shape": null, "bias_axes": null})"},
    {{"Embedding"}, R"({"input_dim": null, "output_dim": null})", embedding},

    {{"Activation"}, "{}", plain, Mask::kept},
    {{"Identity"}, "{}", plain, Mask::kept_in_keras3},
    {{"ReLU"}, R"({"max_value": null, "negative_slope": 0, "threshold": 0})", plain, Mask::kept},
    {{"LeakyReLU"}, R"({"negative_slope": null})", leaky_relu, Mask::kept},
    {{"PReLU"}, R"({"shared_axes": null})", plain, Mask::kept},
    {{"ELU"}, R"({"alpha": 1})", plain, Mask::kept},
    {{"ThresholdedReLU"}, "{}", thresholded_relu, Mask::kept},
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
     Mask::kept},
    {{"LayerNormalization"},
     R"({"axis": -1, "epsilon": 0.001, "center": true, "scale": true})",
     plain,
     Mask::kept},
    {{"GroupNormalization"},
     R"({"groups": 32, "axis": -1, "epsilon": 0.001, "center": true, "scale": true})",
     unmasked},
    {{"RMSNormalization"}, R"({"axis": -1, "epsilon": 1e-6})"},
    {{"UnitNormalization"}, R"({"axis": -1})", plain, Mask::kept},
    {{"Normalization"}, R"({"invert": false})", normalization, Mask::kept_in_keras3},
    {{"Rescaling"}, R"({"scale": null, "offset": 0})", plain, Mask::kept_in_keras3},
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

    {{"Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum"}, "{}", plain, Mask::kept},
    {{"Concatenate"}, R"({"axis": -1})", plain, Mask::kept},
    {{"Dot"}, R"({"axes": null, "normalize": false})"},

    {{"Flatten"}, "{}", spatial},
    {{"Reshape"}, R"({"target_shape": null})"},
    {{"Permute"}, R"({"dims": null})"},
    {{"RepeatVector"}, R"({"n": null})"},
    {{"TimeDistributed"}, "{}", time_distributed, Mask::kept_in_keras2},

    {{"Dropout", "SpatialDropout1D", "SpatialDropout2D", "GaussianDropout", "GaussianNoise"},
     R"({"rate": null, "stddev": null, "noise_shape": null, "seed": null})",
     noise,
     Mask::kept},
    {{"ActivityRegularization"}, R"({"l1": 0, "l2": 0})", plain, Mask::kept},
    {{"AlphaDropout"}, "{}", training_only, Mask::kept},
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

const LayerClass* find_class(const KerasLayer& layer) {
  for (const LayerClass& row : kClasses) {
    if (std::ranges::count(row.names, layer.class_name) > 0) return &row;
  }
  return nullptr;
}

}  // namespace

Id plain(Call& call, Tree& arguments) { return call.emit(arguments, call.inputs()); }

bool is_known(const KerasLayer& layer) { return find_class(layer) != nullptr; }

const LayerClass& class_of(const KerasLayer& layer) {
  if (!is_known(layer)) throw UnknownClass();
  return *find_class(layer);
}

}  // namespace wafersim::keras
