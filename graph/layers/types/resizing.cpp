#include <algorithm>

#include "graph/layers/arguments.h"
#include "graph/layers/layer_type.h"
#include "graph/layers/projection.h"
#include "graph/limits.h"
#include "graph/ops/composed.h"
#include "graph/ops/einsum.h"

// Resizing as TensorFlow does it: a product with a matrix for each axis, which the chip computes.

namespace wafersim {
namespace {

using ops::Value;

enum class Filter : uint8_t { bilinear, nearest, bicubic };

/// Keys's kernel with a = -0.5.
Value cubic_weight(const Value& d) {
  const Value near = (1.5 * d - 2.5) * d * d + 1;
  const Value far = ((2.5 - 0.5 * d) * d - 4) * d + 2;
  return select(less(d, 1), near, select(less(d, 2), far, 0));
}

struct Resampling {
  Filter filter;
  bool antialias;

  /// Of shape [to, from]: the share of each place of the input in each of the output.
  Value matrix(ops::Builder& builder, int64_t to, int64_t from) const {
    const double scale = static_cast<double>(from) / static_cast<double>(to);
    const Value place = index(builder, {to, from}, 1);
    Value centre = (index(builder, {to, from}, 0) + 0.5) * scale;
    if (filter == Filter::nearest) {
      return equal(place, minimum(floor(centre), static_cast<double>(from - 1)));
    }
    // TensorFlow looks this filter up in a table.
    constexpr double kTableSteps = 1024;
    if (filter == Filter::bicubic && !antialias)
      centre = nearest(centre * kTableSteps) / kTableSteps;
    const Value distance = abs(place + 0.5 - centre) / (antialias ? std::max(scale, 1.0) : 1);
    const Value weights =
        filter == Filter::bicubic ? cubic_weight(distance) : maximum(1 - distance, 0);
    return weights / reduce_along(Combine::sum, weights, 1);
  }
};

Layer read_resizing(Section& arguments, const Shape& input) {
  constexpr std::string_view kFilters[] = {"bilinear", "nearest", "bicubic"};
  require_channels_last(arguments);
  const int64_t height = arguments.require("height").integer(1, kMaxUnits);
  const int64_t width = arguments.require("width").integer(1, kMaxUnits);
  const auto named = arguments.find("interpolation");
  const Resampling how{named ? static_cast<Filter>(named->choice(kFilters)) : Filter::bilinear,
                       arguments.boolean("antialias", false)};

  Layer layer{.output_shape = {height, width, input[2]}};
  if (height != input[0]) add_multiply_adds(layer, {height, element_count(input)});
  if (width != input[1]) add_multiply_adds(layer, {height, width, input[1], input[2]});
  layer.apply = [=](const LayerCall& call) {
    Value x = call.input();
    const auto stretch = [&](std::string_view equation, int64_t to, int64_t from) {
      if (to != from) x = einsum(equation, x, cast(how.matrix(*x.builder, to, from), x.format()));
    };
    stretch("bhwc,yh->bywc", height, input[0]);
    stretch("bhwc,xw->bhxc", width, input[1]);
    return LayerOutput{x};
  };
  return layer;
}

}  // namespace

std::vector<LayerType> resizing_layers() { return {{"resizing", spatial<2, read_resizing>}}; }

}  // namespace wafersim
