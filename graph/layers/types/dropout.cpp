#include <fmt/ranges.h>

#include "graph/layers/common_layers.h"
#include "graph/layers/layer_type.h"
#include "graph/limits.h"
#include "graph/ops/ops.h"

namespace wafersim {
namespace {

/// Draws once for each place on these axes, the first of which is the batch.
ops::Value drop_along(const std::vector<int>& axes, const ops::Value& x, const LayerCall& call,
                      double rate, std::optional<int> seed) {
  if (!call.training || rate == 0) return x;
  ops::Value places = x;
  places.shape.clear();
  for (const int axis : axes) places.shape.push_back(x.shape[axis]);
  const ops::Value dropped = less(random(places, random_stream(call, seed)), rate);
  return select(spread(dropped, x.shape, axes), 0, x * (1 / (1 - rate)));
}

Layer read_dropout_along(const std::vector<int>& axes, Section& arguments, const Shape& input) {
  const double rate = read_dropout_rate(arguments.require("rate"));
  const std::optional<int> seed = read_dropout_seed(arguments);
  return {.output_shape = input, .apply = [=](const LayerCall& call) {
            return LayerOutput{drop_along(axes, call.input(), call, rate, seed)};
          }};
}

std::vector<int> axes_of_noise(const Setting& noise_shape, const Shape& input) {
  const std::vector<Setting> sizes = noise_shape.items();
  bool fits = sizes.size() == input.size() + 1 && sizes[0].is_null();
  std::vector<int> axes{0};
  for (int axis = 1; fits && axis < std::ssize(sizes); ++axis) {
    const int64_t whole = input[axis - 1];
    const int64_t size = sizes[axis].is_null() ? whole : sizes[axis].integer(1, kMaxSampleElements);
    if (size == whole) axes.push_back(axis);
    fits = size == whole || size == 1;
  }
  if (fits) return axes;
  noise_shape.refuse(fmt::format("this does not fit a batch of samples of shape {}", input),
                     "give null for the batch, and then 1 or null for each axis");
}

}  // namespace

int random_stream(const LayerCall& call, std::optional<int> seed) {
  // Odd and even, so that a layer with a seed never shares its draws with one without.
  return seed ? 2 * *seed + 1 : 2 * call.layer;
}

ops::Value apply_dropout(const ops::Value& x, const LayerCall& call, double rate,
                         std::optional<int> seed) {
  return drop_along(all_axes(x.shape), x, call, rate, seed);
}

Layer dropout_layer(const Shape& input, double rate, std::optional<int> seed) {
  return {.output_shape = input, .apply = [=](const LayerCall& call) {
            return LayerOutput{apply_dropout(call.input(), call, rate, seed)};
          }};
}

double read_dropout_rate(const Setting& setting) {
  const double rate = setting.number(0, 1);
  if (rate == 1) setting.refuse("a dropout rate of 1 drops everything", "use a rate below 1");
  return rate;
}

std::optional<int> read_dropout_seed(Section& arguments) {
  const auto given = arguments.find("seed");
  return given ? std::optional<int>(given->integer(0, (1 << 30) - 1)) : std::nullopt;
}

namespace {

Layer read_spatial_dropout(Section& arguments, const Shape& input) {
  return read_dropout_along({0, static_cast<int>(input.size())}, arguments, input);
}

Layer read_dropout(Section& arguments, const Shape& input) {
  const auto noise_shape = arguments.find("noise_shape");
  const std::vector<int> every_axis = all_axes(Shape(input.size() + 1));
  Layer layer = read_dropout_along(noise_shape ? axes_of_noise(*noise_shape, input) : every_axis,
                                   arguments, input);
  if (arguments.boolean("each_sample", false)) layer.once = false;
  return layer;
}

}  // namespace

std::vector<LayerType> dropout_layers() {
  return {{"dropout", unary<read_dropout>},
          {"spatial_dropout1d", spatial<1, read_spatial_dropout>},
          {"spatial_dropout2d", spatial<2, read_spatial_dropout>}};
}

}  // namespace wafersim
