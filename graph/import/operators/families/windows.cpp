#include <fmt/core.h>

#include <algorithm>

#include "graph/import/operators/families/families.h"
#include "graph/limits.h"

// Convolutions and pooling. Their layers have the channels last.

namespace wafersim::operators {
namespace {

/// How a node's window moves along one spatial axis.
struct Course {
  int64_t extent = 1;  ///< Of the input.
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t before = 0;
  int64_t after = 0;

  bool is_idle() const { return taps == 1 && stride == 1 && before == 0 && after == 0; }
  int64_t reach() const { return (taps - 1) * dilation + 1; }
  int64_t slack() const { return before + extent + after - reach(); }
  int64_t places() const { return slack() / stride + 1; }
  /// The padding that gives extent / stride places, rounded up.
  int64_t same_padding() const {
    return std::max<int64_t>(round_up(extent, stride) - stride + reach() - extent, 0);
  }
  void share_padding(int64_t total, bool odd_one_after) {
    (odd_one_after ? before : after) = total >> 1;
    (odd_one_after ? after : before) = total - (total >> 1);
  }
};

using Courses = std::vector<Course>;

Shape sizes(Context& c, std::string_view name, size_t count, int64_t least) {
  const Shape given = c.integers(name).value_or(Shape(count, least));
  const auto is_fit = [&](int64_t size) { return size >= least && size <= kMaxUnits; };
  if (given.size() == count && std::ranges::all_of(given, is_fit)) return given;
  throw Malformed(
      fmt::format("'{}' must be {} sizes from {} to {}", name, count, least, kMaxUnits));
}

Courses read_courses(Context& c, const Shape& taps) {
  const size_t count = c.input().rank() - 2;
  require(taps.size() == count, "its kernel does not fit its input");
  const Shape strides = sizes(c, "strides", count, 1);
  const Shape dilations = sizes(c, "dilations", count, 1);
  const Shape pads = sizes(c, "pads", 2 * count, 0);
  const std::string automatic = c.text("auto_pad", "NOTSET");
  Courses courses;
  for (size_t i = 0; i < count; ++i) {
    Course course{c.input().shape()[i + 2], taps[i], strides[i], dilations[i]};
    if (automatic == "SAME_UPPER" || automatic == "SAME_LOWER") {
      course.share_padding(course.same_padding(), automatic == "SAME_UPPER");
    } else if (automatic != "VALID") {
      require(automatic == "NOTSET" || automatic.empty(), "'auto_pad' is not known");
      course.before = pads[i];
      course.after = pads[count + i];
    }
    courses.push_back(course);
  }
  return courses;
}

/// One number if it is the same for all the axes.
Argument for_each_axis(const Courses& courses, int64_t Course::* field) {
  Shape all;
  for (const Course& course : courses) all.push_back(course.*field);
  return all.front() == all.back() ? Argument(all.front()) : Argument(all);
}

std::vector<Shape> margins_of(const Courses& courses) {
  std::vector<Shape> margins;
  for (const Course& course : courses) margins.push_back({course.before, course.after});
  return margins;
}

void set_steps(Draft& draft, const std::string& size_key, const Courses& courses) {
  const Argument one = int64_t{1};
  draft.set(size_key, for_each_axis(courses, &Course::taps));
  const Argument strides = for_each_axis(courses, &Course::stride);
  if (strides != (size_key == "pool_size" ? *draft.find(size_key) : one))
    draft.set("strides", strides);
  const Argument dilations = for_each_axis(courses, &Course::dilation);
  if (dilations != one) draft.set("dilation_rate", dilations);
}

void set_windows(Draft& draft, const std::string& size_key, const Courses& courses) {
  set_steps(draft, size_key, courses);
  Courses same = courses;
  for (size_t i = 0; i < courses.size(); ++i) {
    require(courses[i].slack() >= 0, "its window is larger than its padded input");
    draft.shape[i] = courses[i].places();
    same[i].share_padding(same[i].same_padding(), /*odd_one_after=*/true);
  }
  const std::vector<Shape> margins = margins_of(courses);
  if (std::ranges::count(margins, Shape{0, 0}) == std::ssize(margins)) return;
  draft.set("padding",
            margins == margins_of(same) ? Argument(std::string("same")) : Argument(margins));
}

/// The node's kernel with its taps first, and then its second axis and its first.
Array kernel_of(Context& c) {
  const Array& given = c.weight_input(1);
  require(given.rank() == c.input().rank() && given.size() > 0,
          "its kernel does not fit its input");
  std::vector<int> order = axes_from(given, 2);
  order.insert(order.end(), {1, 0});
  return given.transposed(order);
}

Shape taps_of(const Array& kernel) {
  return spliced(kernel.shape(), kernel.rank() - 2, kernel.rank(), {});
}

Array with_bias(Context& c, const Array& y) {
  if (!c.has_input(2)) return y;
  const Shape shape = spliced(Shape(y.rank() - 1, 1), 0, 1, {y.extent(1)});
  return compute(c, "a + b", {y, reshape(c, c.input(2), shape)});
}

Array convolution(Context& c) {
  const auto arrangement = Arrangement::channels_last(c, c.input());
  Array kernel = kernel_of(c);
  const int count = kernel.rank() - 2;
  const int64_t channels = c.input().extent(1);
  const int64_t filters = kernel.shape().back();
  const int64_t groups = c.integer("group", 1);
  require(groups > 0 && channels % groups == 0 && filters % groups == 0 &&
              kernel.extent(count) == channels / groups,
          "its kernel and groups do not fit the channels of its input");

  const bool is_depthwise = groups > 1 && groups == channels;
  Draft draft = arrangement.reader_of(
      c, c.input(), fmt::format("{}conv{}d", is_depthwise ? "depthwise_" : "", count));
  if (is_depthwise) {
    kernel =
        reshape(c, kernel, spliced(kernel.shape(), count, count + 2, {groups, filters / groups}));
    if (filters > groups) draft.set("depth_multiplier", filters / groups);
  } else {
    draft.set("filters", filters);
    if (groups > 1) draft.set("groups", groups);
  }
  set_windows(draft, "kernel_size", read_courses(c, taps_of(kernel)));
  draft.set("use_bias", false);
  draft.shape.back() = filters;
  give_weight(c, draft, "kernel", kernel);
  return with_bias(c, arrangement.seen(c, c.emit(draft)));
}

/// Here the padding is what is cut from the full output, and a negative one adds to it.
Courses read_transposed_courses(Context& c, const Shape& taps) {
  Courses courses = read_courses(c, taps);
  const Shape added = sizes(c, "output_padding", courses.size(), 0);
  const std::string automatic = c.text("auto_pad", "NOTSET");
  const bool has_shape = c.integers("output_shape").has_value();
  for (size_t i = 0; i < courses.size(); ++i) {
    Course& course = courses[i];
    if (has_shape || automatic.starts_with("SAME")) {
      const int64_t wanted = has_shape ? sizes(c, "output_shape", courses.size(), 1)[i]
                                       : course.extent * course.stride;
      const int64_t excess =
          (course.extent - 1) * course.stride + course.reach() + added[i] - wanted;
      course.share_padding(std::max<int64_t>(excess, 0), automatic == "SAME_UPPER");
      course.after += std::min<int64_t>(excess, 0);
    }
    course.after -= added[i];
  }
  return courses;
}

/// Cuts a full output down, and adds the bias.
Array trimmed(Context& c, const Array& full, const Courses& courses) {
  std::vector<Shape> added;
  for (const Course& course : courses) added.push_back({0, std::max<int64_t>(-course.after, 0)});
  Array y = with_bias(c, pad_image(c, full, added));
  for (int axis = 2; const Course& course : courses) {
    const int64_t left = full.extent(axis) - course.before - course.after;
    require(left > 0, "its padding leaves nothing");
    y = slice(c, y, axis++, course.before, left);
  }
  return y;
}

Array transposed_convolution(Context& c) {
  const auto arrangement = Arrangement::channels_last(c, c.input());
  const Array kernel = kernel_of(c);
  const int count = kernel.rank() - 2;
  const int64_t channels = c.input().extent(1);
  const int64_t groups = c.integer("group", 1);
  require(groups > 0 && channels % groups == 0 && kernel.shape().back() == channels,
          "its kernel and groups do not fit the channels of its input");
  const Courses courses = read_transposed_courses(c, taps_of(kernel));

  Draft draft = arrangement.reader_of(c, c.input(), fmt::format("conv{}d_transpose", count));
  draft.set("filters", draft.shape.back() = kernel.extent(count) * groups);
  if (groups > 1) draft.set("groups", groups);
  set_steps(draft, "kernel_size", courses);
  const bool is_same = std::ranges::all_of(courses, [](const Course& course) {
    const int64_t excess = course.reach() - course.stride;
    return excess >= 0 && course.before == excess / 2 && course.before + course.after == excess;
  });
  if (is_same) draft.set("padding", std::string("same"));
  if (!is_same) draft.set("output_padding", int64_t{0});
  draft.set("use_bias", false);
  give_weight(c, draft, "kernel", kernel);
  for (size_t i = 0; const Course& course : courses) {
    check_shape({course.extent, course.stride});
    draft.shape[i++] =
        (course.extent - 1) * course.stride + (is_same ? course.stride : course.reach());
  }
  const Array y = arrangement.seen(c, c.emit(draft));
  return is_same ? with_bias(c, y) : trimmed(c, y, courses);
}

/// Pads for one more window where a part of the axis is left over, unless it would start outside.
void round_places_up(Course& course) {
  const int64_t last_start =
      round_up(course.slack() + course.stride, course.stride) - course.stride;
  if (last_start < course.before + course.extent) course.after += last_start - course.slack();
}

Array pooled(Context& c, std::string_view kind, Array x, Courses courses) {
  auto arrangement = Arrangement::channels_last(c, x);
  const std::vector<Shape> given = margins_of(courses);
  if (c.flag("ceil_mode")) std::ranges::for_each(courses, round_places_up);
  if (c.flag("count_include_pad")) {
    x = pad_image(c, x, given);
    for (size_t i = 0; i < courses.size(); ++i) {
      courses[i].extent += given[i][0] + given[i][1];
      courses[i].before = 0;
      courses[i].after -= given[i][1];
    }
  }
  Draft draft = arrangement.reader_of(c, x, fmt::format("{}_pooling{}d", kind, courses.size()));
  set_windows(draft, "pool_size", courses);
  return arrangement.seen(c, c.emit(draft, x.type));
}

/// Of three spatial axes, two neighbours along which the window stays put count as one. That is how
/// PyTorch exports its local response normalization.
Array pooling(Context& c, std::string_view kind) {
  const Array& x = c.input();
  require(x.rank() > 2, "its input has no spatial axes");
  require(c.integers("kernel_shape").has_value(), "'kernel_shape' is missing");
  Courses courses = read_courses(c, sizes(c, "kernel_shape", x.rank() - 2, 1));
  const auto pair = std::ranges::adjacent_find(
      courses, [](const Course& a, const Course& b) { return a.is_idle() && b.is_idle(); });
  if (courses.size() != 3 || pair == courses.end()) return pooled(c, kind, x, courses);

  const int axis = static_cast<int>(pair - courses.begin()) + 2;
  const Shape apart{x.extent(axis), x.extent(axis + 1)};
  courses.erase(pair)->extent = element_count(apart);
  const Array joined = reshape(c, x, spliced(x.shape(), axis, axis + 2, {element_count(apart)}));
  const Array y = pooled(c, kind, joined, courses);
  return reshape(c, y, spliced(y.shape(), axis, axis + 1, apart));
}

}  // namespace

Operators window_operators() {
  return {
      {"Conv", convolution, "auto_pad dilations group kernel_shape pads strides"},
      {"ConvTranspose", transposed_convolution,
       "auto_pad dilations group kernel_shape pads strides output_padding output_shape"},
      {"MaxPool", [](Context& c) { return pooling(c, "max"); },
       "auto_pad ceil_mode dilations kernel_shape pads strides storage_order"},
      {"AveragePool", [](Context& c) { return pooling(c, "average"); },
       "auto_pad ceil_mode dilations kernel_shape pads strides count_include_pad"},
  };
}

}  // namespace wafersim::operators
