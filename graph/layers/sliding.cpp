#include "graph/layers/sliding.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "graph/layers/arguments.h"
#include "graph/layers/joined.h"
#include "graph/ops/ops.h"
#include "graph/ops/windows.h"

namespace wafersim {
namespace {

constexpr int64_t kMaxWindowSize = int64_t{1} << 24;

struct Margins {
  int64_t before = 0;
  int64_t after = 0;
};

/// Reads those of one axis from a list such as [[top, bottom], [left, right]].
Margins read_margins(const Setting& padding, size_t axis, size_t axes) {
  const auto is_pair = [](const Setting& each) {
    return each.is_list() && each.items().size() == 2;
  };
  if (!padding.is_list() || padding.items().size() != axes || !is_pair(padding.items()[axis])) {
    padding.refuse(
        "padding is a name, or a pair of sizes for each spatial axis",
        "use `same`, or write [[top, bottom], [left, right]], or in 1-D [[before, after]]");
  }
  const std::vector<Setting> pair = padding.items()[axis].items();
  return {pair[0].integer(0, kMaxWindowSize), pair[1].integer(0, kMaxWindowSize)};
}

Margins margins_by_name(Padding padding, int64_t extent, int64_t reach, int64_t stride) {
  if (padding == Padding::valid) return {};
  if (padding == Padding::causal) return {reach - 1, 0};
  // Of an odd padding, the larger part goes at the end.
  const int64_t excess = std::max<int64_t>(round_up(extent, stride) - stride + reach - extent, 0);
  return {excess / 2, excess - excess / 2};
}

}  // namespace

Shape Sliding::output_shape(int64_t channels) const {
  Shape shape;
  for (const SlidingAxis& axis : axes) shape.push_back(axis.places);
  return joined(shape, {channels});
}

Shape Sliding::kernel_shape(const Shape& rest) const {
  Shape shape;
  for (const SlidingAxis& axis : axes) shape.push_back(axis.taps);
  return joined(shape, rest);
}

SlidingSpace::SlidingSpace(int64_t batch, const Sliding& sliding, std::optional<int64_t> summed) {
  places_.push_back(add(batch));
  for (const SlidingAxis& axis : sliding.axes) places_.push_back(add(axis.places));
  if (summed) add(*summed);
  for (const SlidingAxis& axis : sliding.axes) {
    taps_.push_back(add(axis.taps));
    windows_.push_back({.axis = static_cast<int>(taps_.size()),
                        .stride = axis.stride,
                        .tap = taps_.back(),
                        .dilation = axis.dilation,
                        .offset = axis.offset,
                        .divisor = axis.divisor});
  }
}

int SlidingSpace::add(int64_t extent) {
  shape_.push_back(extent);
  return static_cast<int>(shape_.size()) - 1;
}

std::vector<int> SlidingSpace::places_and(const std::vector<int>& rest) const {
  return joined(places_, rest);
}

ops::Value SlidingSpace::samples(const ops::Value& x, const std::vector<int>& channels) const {
  return slide(x, shape_, places_and(channels), windows_);
}

ops::Value SlidingSpace::kernel(const ops::Value& weight, const std::vector<int>& rest) const {
  return slide(weight, shape_, joined(taps_, rest), {});
}

ops::Value sum_over_taps(const ops::Value& view) {
  const std::vector<int> axes = all_axes(view.shape);
  const ops::Value terms = stored(view.over({axes.begin() + 1, axes.end() - 1}));
  return expand_last(reduce(Combine::sum, terms, {axes.begin(), axes.begin() + terms.rank() / 2}));
}

void require_spatial_axes(Section& arguments, const Shape& input, int count) {
  require_channels_last(arguments);
  if (std::ssize(input) == count + 1) return;
  arguments.setting().refuse(
      fmt::format("this layer takes samples of shape {}, but its input has shape {}",
                  count == 1 ? "[steps, channels]" : "[height, width, channels]", input),
      std::ssize(input) == count
          ? fmt::format("give the input one channel, with shape [{}, 1]", fmt::join(input, ", "))
          : "put a reshape layer before it, or use the layer for that many axes");
}

Shape read_sizes(const Setting& setting, const Shape& input, int64_t least) {
  const size_t count = input.size() - 1;
  if (!setting.is_list()) return Shape(count, setting.integer(least, kMaxWindowSize));
  Shape sizes;
  for (const Setting& size : setting.items()) sizes.push_back(size.integer(least, kMaxWindowSize));
  if (sizes.size() != count) {
    setting.refuse(
        fmt::format("the list has {} numbers, and the layer takes {}", sizes.size(), count),
        "give one for each spatial axis, or a single number for all");
  }
  return sizes;
}

Shape read_sizes(Section& arguments, std::string_view key, const Shape& input, int64_t fallback) {
  const auto given = arguments.find(key);
  return given ? read_sizes(*given, input) : Shape(input.size() - 1, fallback);
}

Padding read_padding(Section& arguments, bool may_be_causal) {
  static constexpr std::string_view kNames[] = {"valid", "same", "causal"};
  const auto given = arguments.find("padding");
  if (!given) return Padding::valid;
  if (given->is_number() || given->is_list()) {
    given->refuse("padding is a name here, not a size", "use `same`, or crop the output");
  }
  return static_cast<Padding>(given->choice(std::span(kNames).first(may_be_causal ? 3 : 2)));
}

Sliding place_windows(Section& arguments, const Shape& input, const Shape& taps,
                      const Shape& strides, const Shape& dilations, bool may_be_causal) {
  const auto given = arguments.find("padding");
  const bool by_size = given && (given->is_number() || given->is_list());
  Sliding sliding;
  for (size_t i = 0; i < taps.size(); ++i) {
    const int64_t reach = (taps[i] - 1) * dilations[i] + 1;
    const auto [before, after] = by_size ? read_margins(*given, i, taps.size())
                                         : margins_by_name(read_padding(arguments, may_be_causal),
                                                           input[i], reach, strides[i]);
    const int64_t starts = before + input[i] + after - reach + 1;
    if (starts < 1) {
      arguments.setting().refuse(
          fmt::format(
              "a window that spans {} does not fit in the {} places of an input of shape {}", reach,
              input[i], input),
          "use padding: same, a smaller window or a larger input");
    }
    sliding.axes.push_back(
        {ceil_div(starts, strides[i]), taps[i], strides[i], dilations[i], -before});
  }
  return sliding;
}

}  // namespace wafersim
