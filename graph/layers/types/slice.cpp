#include <fmt/ranges.h>

#include <algorithm>

#include "graph/layers/arguments.h"
#include "graph/layers/layer_type.h"
#include "graph/limits.h"
#include "graph/ops/lookup.h"
#include "graph/ops/ops.h"
#include "graph/ops/windows.h"

// Slicing, cropping and padding with zeros, which is a slice that reaches beyond the input.

namespace wafersim {
namespace {

struct Range {
  int axis = 0;  ///< Of a batch.
  int64_t start = 0;
  int64_t count = 0;
  int64_t step = 1;
};

/// No window runs backwards, so this looks each place up.
ops::Value slice_backwards(const ops::Value& x, const Range& range) {
  Shape space = x.shape;
  space.insert(space.begin() + range.axis, range.count);
  std::vector<int> of_input = all_axes(space);
  std::vector<int> kept = of_input;
  of_input.erase(of_input.begin() + range.axis);
  kept.erase(kept.begin() + range.axis + 1);
  const ops::Value places = index(*x.builder, {range.count}, 0) * static_cast<double>(range.step) +
                            static_cast<double>(range.start);
  return lookup(spread(places, space, {range.axis}), spread(stored(x), space, of_input),
                range.axis + 1, kept);
}

Layer slice_layer(Shape shape, const std::vector<Range>& ranges) {
  for (const Range& range : ranges) shape[range.axis - 1] = range.count;
  return {.output_shape = shape, .work = Layer::Work::moves, .apply = [=](const LayerCall& call) {
            ops::Value x = call.input();
            for (const Range& range : ranges) {
              x = range.step < 0 ? slice_backwards(x, range)
                                 : slice(x, range.axis, range.start, range.count, range.step);
            }
            return LayerOutput{x};
          }};
}

/// A list of two, or one item that stands for both.
std::vector<Setting> both(const Setting& setting) {
  if (!setting.is_list()) return {setting, setting};
  if (setting.items().size() == 2) return setting.items();
  setting.refuse(fmt::format("the list has {} items, not 2", setting.items().size()),
                 "give one number, [before, after], or in 2-D [[top, bottom], [left, right]]");
}

/// Moves both ends of each spatial axis by the margins under a key, outwards if `sign` is 1.
Layer read_margins(Section& arguments, const Shape& input, std::string_view key, int64_t fallback,
                   int sign) {
  const auto given = arguments.find(key);
  std::vector<Range> ranges;
  for (int i = 0; i + 1 < std::ssize(input); ++i) {
    const auto margin = [&](int end) {
      if (!given) return sign * fallback;
      const Setting of_axis = input.size() == 2 ? *given : both(*given)[i];
      return sign * both(of_axis)[end].integer(0, kMaxSampleElements);
    };
    ranges.push_back({i + 1, -margin(0), margin(0) + input[i] + margin(1)});
    if (ranges.back().count > 0) continue;
    refuse_at(arguments, key, fmt::format("nothing is left of an input of shape {}", input),
              "crop less");
  }
  return slice_layer(input, ranges);
}

Layer read_zero_padding(Section& arguments, const Shape& input) {
  return read_margins(arguments, input, "padding", 1, +1);
}

Layer read_cropping(Section& arguments, const Shape& input) {
  // Keras's defaults differ so.
  return read_margins(arguments, input, "cropping", input.size() == 2 ? 1 : 0, -1);
}

Layer read_slice(Section& arguments, const Shape& input) {
  const int axis = read_axis(arguments, input);
  const int64_t extent = input[axis - 1];
  const int64_t step = arguments.integer("step", 1, -kMaxSampleElements, kMaxSampleElements);
  if (step == 0) refuse_at(arguments, "step", "a step of 0 goes nowhere", "leave it out");
  const bool backwards = step < 0;
  if (backwards)
    refuse_above(kMaxUnits, static_cast<double>(extent), "places", arguments.setting());
  const auto bound = [&](std::string_view key, int64_t fallback) {
    if (!arguments.find(key)) return fallback;
    const int64_t place = arguments.require(key).integer(-extent, extent);
    return place < 0 ? place + extent : std::min(place, backwards ? extent - 1 : extent);
  };
  const int64_t start = bound("start", backwards ? extent - 1 : 0);
  const int64_t stop = bound("stop", backwards ? -1 : extent);
  const int64_t span = backwards ? start - stop : stop - start;
  if (span <= 0) {
    refuse_at(arguments, "stop", fmt::format("nothing lies from {} up to {}", start, stop),
              "give a stop that comes after the start");
  }
  return slice_layer(input, {{axis, start, ceil_div(span, std::abs(step)), step}});
}

}  // namespace

std::vector<LayerType> slice_layers() {
  return {{"cropping1d", spatial<1, read_cropping>},
          {"cropping2d", spatial<2, read_cropping>},
          {"slice", unary<read_slice>},
          {"zero_padding1d", spatial<1, read_zero_padding>},
          {"zero_padding2d", spatial<2, read_zero_padding>}};
}

}  // namespace wafersim
