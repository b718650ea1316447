#pragma once

#include <string_view>
#include <vector>

#include "base/setting.h"
#include "graph/layers/layer.h"

namespace wafersim {

/// Reads the arguments of one type of layer, given the shape of one sample of its input.
using LayerReader = Layer(Section& arguments, const Shape& input);
/// Likewise for a type that may take several inputs. There is at least one.
using JoinReader = Layer(Section& arguments, const std::vector<Shape>& inputs);

// A new type is a file in this folder, a name here and a row in layer_types.cpp.
LayerReader read_activation_layer, read_dense, read_dropout, read_elu, read_flatten,
    read_leaky_relu, read_relu, read_softmax;
LayerReader read_batch_normalization, read_group_normalization, read_permute, read_reshape,
    read_slice;
LayerReader read_activity_regularization, read_einsum_dense, read_gaussian_dropout,
    read_gaussian_noise, read_identity, read_normalization, read_prelu, read_repeat_vector,
    read_rescaling, read_spatial_dropout, read_unit_normalization;
JoinReader read_dot, read_dot_attention;
// These take one or two spatial axes, by the shape of their input.
LayerReader read_convolution, read_depthwise_convolution, read_separable_convolution,
    read_transposed_convolution, read_average_pooling, read_max_pooling,
    read_global_average_pooling, read_global_max_pooling, read_up_sampling, read_cropping,
    read_zero_padding;
JoinReader read_add, read_average, read_concatenate, read_maximum, read_minimum, read_multiply,
    read_subtract;
LayerReader read_embedding, read_position_embedding, read_tied_dense, read_layer_normalization,
    read_rms_normalization, read_gated_feed_forward, read_mixture_of_experts;
LayerReader read_local_response_normalization, read_random, read_reduce, read_resizing;
JoinReader read_cross_entropy, read_einsum, read_formula_layer, read_gather;
JoinReader read_multi_head_attention, read_group_query_attention;

struct LayerType {
  std::string_view name;
  JoinReader* read;
  std::string_view keras_name = name;  ///< What an unnamed layer of this type is called.
};

const LayerType& read_layer_type(const Setting& name);

}  // namespace wafersim
