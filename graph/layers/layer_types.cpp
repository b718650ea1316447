#include "graph/layers/layer_types.h"

#include "graph/choice.h"
#include "graph/layers/arguments.h"
#include "graph/layers/sliding.h"

namespace wafersim {
namespace {

template <LayerReader* read>
Layer unary(Section& arguments, const std::vector<Shape>& inputs) {
  require_input_count(arguments, inputs, 1, 1);
  return read(arguments, inputs.front());
}

template <int axes, LayerReader* read>
Layer spatial(Section& arguments, const std::vector<Shape>& inputs) {
  require_spatial_axes(arguments, inputs.front(), axes);
  return unary<read>(arguments, inputs);
}

constexpr LayerType kLayerTypes[] = {
    {"activation", unary<read_activation_layer>},
    {"activity_regularization", unary<read_activity_regularization>},
    {"add", read_add},
    {"attention", read_dot_attention},
    {"average", read_average},
    {"average_pooling1d", spatial<1, read_average_pooling>},
    {"average_pooling2d", spatial<2, read_average_pooling>},
    {"batch_normalization", unary<read_batch_normalization>},
    {"concatenate", read_concatenate},
    {"conv1d", spatial<1, read_convolution>},
    {"conv1d_transpose", spatial<1, read_transposed_convolution>},
    {"conv2d", spatial<2, read_convolution>},
    {"conv2d_transpose", spatial<2, read_transposed_convolution>},
    {"cropping1d", spatial<1, read_cropping>},
    {"cropping2d", spatial<2, read_cropping>},
    {"cross_entropy", read_cross_entropy},
    {"dense", unary<read_dense>},
    {"depthwise_conv1d", spatial<1, read_depthwise_convolution>},
    {"depthwise_conv2d", spatial<2, read_depthwise_convolution>},
    {"dot", read_dot},
    {"dropout", unary<read_dropout>},
    {"einsum", read_einsum},
    {"einsum_dense", unary<read_einsum_dense>},
    {"elu", unary<read_elu>},
    {"embedding", unary<read_embedding>},
    {"flatten", unary<read_flatten>},
    {"formula", read_formula_layer},
    {"gated_feed_forward", unary<read_gated_feed_forward>},
    {"gather", read_gather},
    {"gaussian_dropout", unary<read_gaussian_dropout>},
    {"gaussian_noise", unary<read_gaussian_noise>},
    {"global_average_pooling1d", spatial<1, read_global_average_pooling>},
    {"global_average_pooling2d", spatial<2, read_global_average_pooling>},
    {"global_max_pooling1d", spatial<1, read_global_max_pooling>},
    {"global_max_pooling2d", spatial<2, read_global_max_pooling>},
    {"group_normalization", unary<read_group_normalization>},
    {"group_query_attention", read_group_query_attention, "grouped_query_attention"},
    {"grouped_query_attention", read_group_query_attention},
    {"identity", unary<read_identity>},
    {"layer_normalization", unary<read_layer_normalization>},
    {"leaky_re_lu", unary<read_leaky_relu>},
    {"leaky_relu", unary<read_leaky_relu>, "leaky_re_lu"},
    {"local_response_normalization", unary<read_local_response_normalization>},
    {"max_pooling1d", spatial<1, read_max_pooling>},
    {"max_pooling2d", spatial<2, read_max_pooling>},
    {"maximum", read_maximum},
    {"minimum", read_minimum},
    {"mixture_of_experts", unary<read_mixture_of_experts>},
    {"multi_head_attention", read_multi_head_attention},
    {"multiply", read_multiply},
    {"normalization", unary<read_normalization>},
    {"p_re_lu", unary<read_prelu>},
    {"permute", unary<read_permute>},
    {"position_embedding", unary<read_position_embedding>},
    {"prelu", unary<read_prelu>, "p_re_lu"},
    {"random", unary<read_random>},
    {"re_lu", unary<read_relu>},
    {"reduce", unary<read_reduce>},
    {"relu", unary<read_relu>, "re_lu"},
    {"repeat_vector", unary<read_repeat_vector>},
    {"rescaling", unary<read_rescaling>},
    {"reshape", unary<read_reshape>},
    {"resizing", spatial<2, read_resizing>},
    {"rms_normalization", unary<read_rms_normalization>},
    {"separable_conv1d", spatial<1, read_separable_convolution>},
    {"separable_conv2d", spatial<2, read_separable_convolution>},
    {"slice", unary<read_slice>},
    {"softmax", unary<read_softmax>},
    {"spatial_dropout1d", spatial<1, read_spatial_dropout>},
    {"spatial_dropout2d", spatial<2, read_spatial_dropout>},
    {"subtract", read_subtract},
    {"tied_dense", unary<read_tied_dense>},
    {"unit_normalization", unary<read_unit_normalization>},
    {"up_sampling1d", spatial<1, read_up_sampling>},
    {"up_sampling2d", spatial<2, read_up_sampling>},
    {"zero_padding1d", spatial<1, read_zero_padding>},
    {"zero_padding2d", spatial<2, read_zero_padding>},
};

}  // namespace

const LayerType& read_layer_type(const Setting& name) { return choose(name, kLayerTypes); }

}  // namespace wafersim
