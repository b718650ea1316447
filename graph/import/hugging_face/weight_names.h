#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace wafersim {

/// Where `transformers` keeps the weights of a layer, or of one product of a layer.
struct WeightPlace {
  enum class Layout : uint8_t {
    linear,   ///< A kernel is [outputs, inputs].
    conv1d,   ///< GPT-2's: it is [inputs, outputs].
    patches,  ///< It is [outputs, channels, height, width].
  };

  /// `#` stands for a block's number, and in `module` `*` for an expert's.
  std::string_view ours;
  std::string_view module;
  Layout layout = Layout::linear;
  int third = -1;  ///< Which, if the module's outputs are queries, keys and values side by side.
};

/// Of several places for one weight, the first that a file has counts.
struct WeightNames {
  /// A model with a head keeps the others under this name, and a bare one has no prefix.
  std::string_view prefix;
  std::vector<WeightPlace> places;
};

/// By the family's name in `model.transformer`.
WeightNames weight_names_of(std::string_view family);

}  // namespace wafersim
