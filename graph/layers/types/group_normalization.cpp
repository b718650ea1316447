#include <fmt/core.h>

#include "graph/layers/arguments.h"
#include "graph/layers/channel_normalization.h"
#include "graph/layers/layer_type.h"
#include "graph/limits.h"

namespace wafersim {
namespace {

Layer read_group_normalization(Section& arguments, const Shape& input) {
  Layer layer{.output_shape = input};
  const auto how = ChannelNormalization::read(arguments, input, layer.weights);
  const int64_t channels = input[how.axis - 1];
  const int64_t given = arguments.integer("groups", 32, -1, kMaxSampleElements);
  const int64_t groups = given == -1 ? channels : given;
  if (groups == 0 || channels % groups != 0) {
    refuse_at(arguments, "groups",
              fmt::format("{} groups do not divide the {} channels evenly", groups, channels),
              "set `groups` to a number that does, or to -1 for a group for each channel");
  }
  layer.apply = [=](const LayerCall& call) {
    return LayerOutput{how.by_own_statistics(call, groups).output};
  };
  return layer;
}

}  // namespace

std::vector<LayerType> group_normalization_layers() {
  return {{"group_normalization", unary<read_group_normalization>}};
}

}  // namespace wafersim
