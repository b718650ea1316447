#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/setting.h"
#include "graph/layers/arguments.h"
#include "graph/layers/layer.h"
#include "graph/layers/sliding.h"

namespace wafersim {

/// Reads the arguments of one type of layer, given the shape of one sample of its input.
using LayerReader = Layer(Section& arguments, const Shape& input);
/// Likewise for a type that may take several inputs. There is at least one.
using JoinReader = Layer(Section& arguments, const std::vector<Shape>& inputs);

template <LayerReader* read>
Layer unary(Section& arguments, const std::vector<Shape>& inputs) {
  require_input_count(arguments, inputs, 1, 1);
  return read(arguments, inputs.front());
}

/// For a reader that finds the number of spatial axes from its input.
template <int axes, LayerReader* read>
Layer spatial(Section& arguments, const std::vector<Shape>& inputs) {
  require_spatial_axes(arguments, inputs.front(), axes);
  return unary<read>(arguments, inputs);
}

/// Which versions of Keras pass a mask through a class, as its `supports_masking` says.
enum class KerasMask : uint8_t { dropped, kept, kept_in_keras2, kept_in_keras3 };

/// A class of Keras whose arguments mean the same here. One that takes more translating has a row
/// in graph/import/keras/layer_classes.cpp instead.
struct KerasClass {
  std::string_view name;
  /// A JSON map of the arguments that carry over. One that has the value given here is left out.
  std::string_view defaults = "{}";
  KerasMask mask = KerasMask::dropped;
};

struct LayerType {
  std::string_view name;  ///< Keras's class in snake case, after which unnamed layers are called.
  JoinReader* read;
  KerasClass keras;
  std::string_view alias;
};

/// The build joins these: each file `types/NAME.cpp` defines `NAME_layers()`.
const std::vector<LayerType>& all_layers();

const LayerType& read_layer_type(const Setting& name);

}  // namespace wafersim
