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
JoinReader read_add, read_average, read_maximum, read_minimum, read_multiply, read_subtract;

struct LayerType {
  std::string_view name;
  JoinReader* read;
  std::string_view keras_name = name;  ///< What an unnamed layer of this type is called.
};

const LayerType& read_layer_type(const Setting& name);

}  // namespace wafersim
