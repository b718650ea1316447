#include "graph/layers/layer_type.h"
#include "graph/layers/sliding.h"
#include "graph/ops/ops.h"
#include "graph/ops/windows.h"

namespace wafersim {
namespace {

using ops::Value;

/// Each place of the input spreads over `taps` places of the output, around its own `size`.
Sliding spreading(const Shape& input, const Shape& sizes, bool bilinear) {
  Sliding sliding;
  for (size_t i = 0; i < sizes.size(); ++i) {
    sliding.axes.push_back({.places = input[i] * sizes[i],
                            .taps = bilinear ? 2 * sizes[i] : sizes[i],
                            .dilation = -1,
                            .offset = bilinear ? sizes[i] / 2 : 0,
                            .divisor = sizes[i]});
  }
  return sliding;
}

/// For each tap, 1 less the distance from the centre of its input pixel to that of its output's.
Value triangles(ops::Builder& builder, const Sliding& sliding) {
  const Shape taps = sliding.kernel_shape();
  std::optional<Value> product;
  for (int i = 0; i < std::ssize(taps); ++i) {
    const auto size = static_cast<double>(sliding.axes[i].divisor);
    const double centre = static_cast<double>(sliding.axes[i].offset) + (size - 1) / 2;
    const Value weight = maximum(1 - abs(index(builder, taps, i) - centre) / size, 0);
    product = product ? *product * weight : weight;
  }
  return *product;
}

/// At the edges some taps meet padding, and the others make up for them.
Value interpolate(const Value& terms, const SlidingSpace& space, const Sliding& sliding,
                  const std::vector<int>& kept) {
  const Value weights = space.kernel(cast(triangles(*terms.builder, sliding), terms.format()), {});
  const Value met = cast(*where_inside(terms), terms.format()) * weights;
  const Value totals = sum_over_taps(met);
  return contract(terms, weights, kept) / totals;
}

Layer read_up_sampling(Section& arguments, const Shape& input) {
  constexpr std::string_view kInterpolations[] = {"nearest", "bilinear"};
  const Shape sizes = read_sizes(arguments, "size", input, 2);
  const auto interpolation = arguments.find("interpolation");
  const bool bilinear = interpolation && interpolation->choice(kInterpolations) == 1;
  const Sliding sliding = spreading(input, sizes, bilinear);
  return {.output_shape = sliding.output_shape(input.back()), .apply = [=](const LayerCall& call) {
            const Value& x = call.input();
            SlidingSpace space(x.shape[0], sliding);
            const int channel = space.add(x.shape.back());
            const Value terms = space.samples(x, {channel});
            const std::vector<int> kept = space.places_and({channel});
            return LayerOutput{bilinear ? interpolate(terms, space, sliding, kept)
                                        : reduce(Combine::sum, terms, kept)};
          }};
}

}  // namespace

std::vector<LayerType> up_sampling_layers() {
  return {{"up_sampling1d", spatial<1, read_up_sampling>},
          {"up_sampling2d", spatial<2, read_up_sampling>}};
}

}  // namespace wafersim
