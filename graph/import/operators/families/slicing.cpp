#include <algorithm>
#include <numeric>

#include "graph/import/operators/families/families.h"

// Slicing, joining and padding.

namespace wafersim::operators {
namespace {

Array slice_stored(const Array& x, int axis, int64_t start, int64_t count, int64_t step) {
  Array result = x.view.axes[axis].size() > 1 ? x.restarted() : x;
  std::vector<Factor>& factors = result.view.axes[axis];
  const int64_t stride = factors.front().stride;
  result.view.offset += start * stride;
  factors.clear();
  if (count > 1) factors = {{count, stride * step}};
  return result;
}

std::vector<double> joined_elements(const std::vector<Array>& parts, int axis, const Shape& shape) {
  std::vector<double> joined(element_count(shape));
  const int64_t row = element_count({shape.begin() + axis, shape.end()});
  for (int64_t before = 0; const Array& part : parts) {
    const int64_t width = size_between(part, axis, part.rank());
    int64_t place = 0;
    part.for_each_element([&](double element) {
      joined[place / width * row + before + place % width] = element;
      ++place;
    });
    before += width;
  }
  return joined;
}

/// The axes that a node names, or else the first `count`.
std::vector<int> named_axes(Context& c, size_t place, size_t count) {
  Shape first(count);
  std::iota(first.begin(), first.end(), 0);
  return axes_of(c.input(), c.integers("axes", place).value_or(first));
}

Array slice_node(Context& c) {
  Array x = c.input();
  const Shape starts = c.required_integers("starts", 1);
  const Shape ends = c.required_integers("ends", 2);
  const std::vector<int> axes = named_axes(c, 3, starts.size());
  const Shape steps = c.integers("steps", 4).value_or(Shape(starts.size(), 1));
  require(ends.size() == starts.size() && axes.size() == starts.size() &&
              steps.size() == starts.size() && std::ranges::count(steps, 0) == 0,
          "each axis needs a start, an end and a step other than 0");
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t extent = x.extent(axes[i]);
    const int64_t back = steps[i] < 0 ? 1 : 0;
    const auto bound = [&](int64_t given, int64_t least) {
      return std::min(std::max(given < 0 ? given + extent : given, least), extent - back);
    };
    const int64_t start = bound(starts[i], 0);
    const int64_t span = (bound(ends[i], -back) - start) * (back ? -1 : 1);
    x = slice(c, x, axes[i], start, span > 0 ? ceil_div(span, std::abs(steps[i])) : 0, steps[i]);
  }
  return x;
}

Outputs split(Context& c) {
  const Array& x = c.input();
  const int axis = x.axis(c.integer("axis", 0));
  const int64_t extent = x.extent(axis);
  const int64_t count = std::ssize(c.node().outputs);
  const std::optional<Shape> sizes = c.integers("split", 1);
  require(!sizes || std::ssize(*sizes) == count, "'split' does not have a size for each output");
  std::vector<Array> parts;
  int64_t start = 0;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t size = sizes ? (*sizes)[i] : std::min(ceil_div(extent, count), extent - start);
    require(size >= 0 && start + size <= extent, "the sizes do not add up to the axis");
    parts.push_back(slice(c, x, axis, start, size));
    start += size;
  }
  require(start == extent, "the sizes do not add up to the axis");
  return parts;
}

/// Which element an axis has at a place that may lie outside it.
int64_t mirrored(int64_t place, int64_t extent, const std::string& mode) {
  const auto modulo = [&](int64_t period) { return (place % period + period) % period; };
  if (mode == "edge" || extent == 1) return std::clamp<int64_t>(place, 0, extent - 1);
  if (mode == "wrap") return modulo(extent);
  require(mode == "reflect", "'mode' is not known");
  return extent - 1 - std::abs(extent - 1 - modulo(2 * extent - 2));
}

Array pad_axis(Context& c, Array x, int axis, const Shape& margins, const std::string& mode,
               double value) {
  const int64_t cut = std::max<int64_t>(-margins[0], 0);
  const int64_t extent = x.extent(axis) - cut + std::min<int64_t>(margins[1], 0);
  require(extent > 0, "nothing is left of an axis");
  x = slice(c, x, axis, cut, extent);
  const int64_t before = std::max<int64_t>(margins[0], 0);
  const int64_t after = std::max<int64_t>(margins[1], 0);
  if (mode != "constant") {
    const auto source = [&](int64_t place) { return mirrored(place - before, extent, mode); };
    return take(c, x, tabulate(c, {before + extent + after}, ElementType::whole, source), axis);
  }
  const auto filling = [&](int64_t size) {
    return number(value, x.type).expanded(spliced(x.shape(), axis, axis + 1, {size}));
  };
  return concatenate(c, {filling(before), x, filling(after)}, axis);
}

/// Whether only the spatial axes of a batch of images grow, if its channels are at this axis.
bool pads_images(Context& c, const Array& x, const std::vector<Shape>& margins, int channels) {
  const auto grows = [](const Shape& pair) { return pair[0] >= 0 && pair[1] >= 0; };
  return x.layer && x.type == ElementType::real && (x.rank() == 3 || x.rank() == 4) &&
         x.extent(0) == c.batch() && margins[0] == Shape{0, 0} &&
         margins[channels] == Shape{0, 0} && std::ranges::all_of(margins, grows);
}

Array pad(Context& c) {
  Array x = c.input();
  const Shape pads = c.required_integers("pads", 1);
  const std::vector<int> axes = named_axes(c, 3, x.rank());
  require(pads.size() == 2 * axes.size(), "'pads' does not have two numbers for each axis");
  std::vector<Shape> margins(x.rank(), {0, 0});
  for (size_t i = 0; i < axes.size(); ++i) margins[axes[i]] = {pads[i], pads[axes.size() + i]};
  const std::string mode = c.text("mode", "constant");
  const double value = c.real("value", 0, 2);

  const bool with_zeros = mode == "constant" && value == 0;
  if (with_zeros && pads_images(c, x, margins, 1)) {
    return pad_image(c, x, {margins.begin() + 2, margins.end()});
  }
  if (with_zeros && x.rank() == 4 && pads_images(c, x, margins, 3)) {
    return pad_image(c, x.transposed({0, 3, 1, 2}), {margins[1], margins[2]})
        .transposed({0, 2, 3, 1});
  }
  for (const int axis : axes) x = pad_axis(c, x, axis, margins[axis], mode, value);
  return x;
}

}  // namespace

Array slice(Context& c, const Array& x, int axis, int64_t start, int64_t count, int64_t step) {
  if (count == 1) step = 1;
  if (count == x.extent(axis) && step == 1) return x;
  const Shape shape = spliced(x.shape(), axis, axis + 1, {count});
  if (element_count(shape) == 0) return constant(shape, {}, x.type);
  if (x.view.repeats_along(axis)) return x.compact().expanded(shape);
  if (x.is_stored()) return slice_stored(x, axis, start, count, step);
  if (step < 0) {
    const auto source = [&](int64_t i) { return start + i * step; };
    return take(c, x, tabulate(c, {count}, ElementType::whole, source), axis);
  }

  const auto arrangement = Arrangement::as_stored(c, {x}, {axis});
  Draft draft = arrangement.reader_of(c, x, "slice");
  draft.shape[arrangement.place_of(axis)] = count;
  draft.arguments = {{"axis", arrangement.argument_for(axis)},
                     {"start", start},
                     {"stop", start + (count - 1) * step + 1}};
  if (step > 1) draft.set("step", step);
  return arrangement.seen(c, c.emit(draft, x.type));
}

Array concatenate(Context& c, std::vector<Array> parts, int axis) {
  const Array first = parts.front();
  std::erase_if(parts, [](const Array& part) { return part.size() == 0; });
  if (parts.size() < 2) return parts.empty() ? first : parts.front();
  axis = parts.front().axis(axis);
  Shape shape = spliced(parts.front().shape(), axis, axis + 1, {0});
  for (const Array& part : parts) {
    require(part.rank() == std::ssize(shape) &&
                spliced(part.shape(), axis, axis + 1, {shape[axis]}) == shape,
            "its inputs differ along other axes than the one that it joins");
    shape[axis] += part.extent(axis);
  }
  if (std::ranges::all_of(parts, &Array::is_constant)) {
    return constant_when_read(c, shape, parts.front().type,
                              [=] { return joined_elements(parts, axis, shape); });
  }

  const auto arrangement = Arrangement::as_stored(c, parts, {axis});
  Draft draft{.type = "concatenate", .arguments = {{"axis", arrangement.argument_for(axis)}}};
  for (const Array& part : parts) draft.inputs.push_back(store(c, arrangement.sample_of(c, part)));
  draft.shape = c.draft(draft.inputs.front()).shape;
  draft.shape[arrangement.place_of(axis)] = shape[axis];
  return arrangement.seen(c, c.emit(draft, first.type));
}

Array pad_image(Context& c, const Array& x, const std::vector<Shape>& margins) {
  if (std::ranges::count(margins, Shape{0, 0}) == std::ssize(margins)) return x;
  const auto arrangement = Arrangement::channels_last(c, x);
  const bool is_flat = margins.size() == 1;
  Draft draft = arrangement.reader_of(c, x, is_flat ? "zero_padding1d" : "zero_padding2d");
  for (size_t i = 0; i < margins.size(); ++i) draft.shape[i] += margins[i][0] + margins[i][1];
  draft.set("padding", is_flat ? Argument(margins[0]) : Argument(margins));
  return arrangement.seen(c, c.emit(draft));
}

Operators slicing_operators() {
  const auto concat = [](Context& c) {
    const std::vector<Array> parts = c.inputs();
    return concatenate(c, parts,
                       std::ranges::max(parts, {}, &Array::rank).axis(c.integer("axis", {})));
  };
  return {
      {"Slice", slice_node, "starts ends axes", 1},
      {"Split", split, "axis split num_outputs", 1},
      {"Concat", concat, "axis"},
      {"Pad", pad, "mode pads value", 1},
  };
}

}  // namespace wafersim::operators
