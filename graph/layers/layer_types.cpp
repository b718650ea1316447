#include "graph/layers/layer_types.h"

#include "graph/choice.h"
#include "graph/layers/arguments.h"

namespace wafersim {
namespace {

template <LayerReader* read>
Layer unary(Section& arguments, const std::vector<Shape>& inputs) {
  require_input_count(arguments, inputs, 1, 1);
  return read(arguments, inputs.front());
}

constexpr LayerType kLayerTypes[] = {
    {"activation", unary<read_activation_layer>},
    {"add", read_add},
    {"average", read_average},
    {"dense", unary<read_dense>},
    {"dropout", unary<read_dropout>},
    {"elu", unary<read_elu>},
    {"flatten", unary<read_flatten>},
    {"leaky_re_lu", unary<read_leaky_relu>},
    {"leaky_relu", unary<read_leaky_relu>, "leaky_re_lu"},
    {"maximum", read_maximum},
    {"minimum", read_minimum},
    {"multiply", read_multiply},
    {"re_lu", unary<read_relu>},
    {"relu", unary<read_relu>, "re_lu"},
    {"softmax", unary<read_softmax>},
    {"subtract", read_subtract},
};

}  // namespace

const LayerType& read_layer_type(const Setting& name) { return choose(name, kLayerTypes); }

}  // namespace wafersim
