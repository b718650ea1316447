#include "graph/layers/layer_types.h"

#include "graph/choice.h"

namespace wafersim {
namespace {

constexpr LayerType kLayerTypes[] = {
    {"activation", read_activation_layer},
    {"dense", read_dense},
    {"dropout", read_dropout},
    {"elu", read_elu},
    {"flatten", read_flatten},
    {"leaky_re_lu", read_leaky_relu},
    {"leaky_relu", read_leaky_relu, "leaky_re_lu"},
    {"re_lu", read_relu},
    {"relu", read_relu, "re_lu"},
    {"softmax", read_softmax},
};

}  // namespace

const LayerType& read_layer_type(const Setting& name) { return choose(name, kLayerTypes); }

}  // namespace wafersim
