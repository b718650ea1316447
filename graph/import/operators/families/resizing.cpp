#include <algorithm>
#include <cmath>

#include "graph/import/operators/families/families.h"

// Resizing is linear along each axis, so it is a product with a constant matrix for each.

namespace wafersim::operators {
namespace {

struct Method {
  std::string mode;
  std::string coordinates;
  std::string rounding;
  double cubic_coefficient = 0;
  bool excludes_outside = false;
  bool antialias = false;
};

struct Stretch {
  int64_t from = 1;
  int64_t to = 1;
  double scale = 1;
};

/// Where in the input a place of the output lies.
double source_of(double place, const Stretch& axis, const std::string& coordinates) {
  const auto from = static_cast<double>(axis.from);
  const auto to = static_cast<double>(axis.to);
  const double centred = (place + 0.5) / axis.scale - 0.5;
  if (coordinates == "half_pixel") return centred;
  if (coordinates == "half_pixel_symmetric") return centred + (from - to / axis.scale) / 2;
  if (coordinates == "pytorch_half_pixel") return to > 1 ? centred : 0;
  if (coordinates == "tf_half_pixel_for_nn") return centred + 0.5;
  if (coordinates == "align_corners") return to > 1 ? place * (from - 1) / (to - 1) : 0;
  if (coordinates == "asymmetric") return place / axis.scale;
  throw Untranslatable("with the coordinates " + coordinates);
}

double nearest_to(double given, const std::string& rounding) {
  // Runtimes work in float32, in which a place that should be whole or a half is so.
  const double source = static_cast<float>(given);
  if (rounding == "floor") return std::floor(source);
  if (rounding == "ceil") return std::ceil(source);
  if (rounding == "round_prefer_ceil") return std::floor(source + 0.5);
  require(rounding == "round_prefer_floor", "'nearest_mode' is not known");
  return std::ceil(source - 0.5);
}

double weight_at(double distance, const Method& method) {
  if (method.mode == "linear") return std::max(1 - distance, 0.0);
  require(method.mode == "cubic", "'mode' is not known");
  const double a = method.cubic_coefficient;
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? a * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

/// The share of each place of the input in one of the output.
std::vector<double> shares_in(int64_t place, const Stretch& axis, const Method& method) {
  std::vector<double> shares(axis.from);
  const auto inside = [&](double i) {
    return std::clamp<int64_t>(std::llround(i), 0, axis.from - 1);
  };
  const double source = source_of(static_cast<double>(place), axis, method.coordinates);
  if (method.mode == "nearest") {
    // The first opsets name no rounding. ONNX Runtime then rounds up where it shrinks.
    const std::string by_direction = axis.scale < 1 ? "ceil" : "floor";
    const std::string rounding = method.rounding.empty() ? by_direction : method.rounding;
    shares[inside(nearest_to(source, rounding))] = 1;
    return shares;
  }
  const double width = method.antialias ? std::max(1 / axis.scale, 1.0) : 1;
  double total = 0;
  for (int64_t i = std::llround(source - 2 * width); static_cast<double>(i) <= source + 2 * width;
       ++i) {
    const auto here = static_cast<double>(i);
    if (method.excludes_outside && inside(here) != i) continue;
    const double weight = weight_at(std::abs(here - source) / width, method);
    shares[inside(here)] += weight;
    total += weight;
  }
  for (double& share : shares) share = static_cast<float>(share / total);
  return shares;
}

/// Of shape [to, from].
std::vector<double> matrix_of(Context& c, const Stretch& axis, const Method& method) {
  c.charge({axis.to, axis.from});
  std::vector<double> matrix;
  for (int64_t place = 0; place < axis.to; ++place) {
    const std::vector<double> row = shares_in(place, axis, method);
    matrix.insert(matrix.end(), row.begin(), row.end());
  }
  return matrix;
}

std::vector<Stretch> read_stretches(Context& c) {
  const Array& x = c.input();
  const std::optional<Shape> named = c.integers("axes");
  const std::vector<int> axes = named ? axes_of(x, *named) : all_axes(x.shape());
  const Shape sizes = c.integers("sizes", 3).value_or(Shape());
  const bool has_region = c.node().op == "Resize" && c.node().opset > 10;
  const auto scales = c.reals("scales", has_region ? 2 : 1).value_or(std::vector<double>());
  require((sizes.empty() ? scales.size() : sizes.size()) == axes.size() && x.size() > 0,
          "it needs a scale or a size for each axis");

  std::vector<Stretch> stretches;
  for (const int64_t extent : x.shape()) stretches.push_back({extent, extent});
  for (size_t i = 0; i < axes.size(); ++i) {
    auto& [from, to, scale] = stretches[axes[i]];
    scale = sizes.empty() ? scales[i] : static_cast<double>(sizes[i]) / static_cast<double>(from);
    const double length = static_cast<float>(scale) * static_cast<float>(from);
    require(length > 0.5 && length < 0x1p53, "a scale or a size is out of range");
    to = sizes.empty() ? static_cast<int64_t>(length) : sizes[i];
  }
  return stretches;
}

Method read_method(Context& c) {
  if (c.text("keep_aspect_ratio_policy", "stretch") != "stretch") {
    throw Untranslatable("that keeps the aspect ratio");
  }
  const bool is_old = c.node().op == "Upsample" || c.node().opset <= 10;
  const std::string mode = c.text("mode", "nearest");
  return {mode == "bilinear" ? "linear" : mode,
          c.text("coordinate_transformation_mode", is_old ? "asymmetric" : "half_pixel"),
          c.text("nearest_mode", is_old ? "" : "round_prefer_floor"),
          c.real("cubic_coeff_a", -0.75),
          c.flag("exclude_outside"),
          c.flag("antialias")};
}

/// The layer for it, if it enlarges images by whole numbers just as that layer does.
std::optional<Array> as_up_sampling(Context& c, const std::vector<Stretch>& stretches,
                                    const Method& method) {
  const Array& x = c.input();
  if (x.rank() != 4 || x.extent(0) != c.batch()) return {};
  const bool is_nearest = method.mode == "nearest";
  const Method usual =
      is_nearest ? Method{"nearest", "asymmetric", "floor"} : Method{"linear", "half_pixel"};
  Shape size;
  for (const Stretch& axis : stretches) {
    const bool is_spatial = size.size() >= 2;
    if (axis.to % axis.from != 0 || (!is_spatial && axis.scale != 1)) return {};
    size.push_back(axis.to / axis.from);
    const Stretch whole{axis.from, axis.to, static_cast<double>(size.back())};
    if (is_spatial && matrix_of(c, axis, method) != matrix_of(c, whole, usual)) return {};
  }
  const auto arrangement = Arrangement::channels_last(c, x);
  Draft draft = arrangement.reader_of(c, x, "up_sampling2d");
  draft.shape = {stretches[2].to, stretches[3].to, x.extent(1)};
  draft.set("size", Shape{size[2], size[3]});
  if (!is_nearest) draft.set("interpolation", std::string("bilinear"));
  return arrangement.seen(c, c.emit(draft));
}

Array resize(Context& c) {
  const Method method = read_method(c);
  const std::vector<Stretch> stretches = read_stretches(c);
  if (auto enlarged = as_up_sampling(c, stretches, method)) return *enlarged;
  Array x = c.input();
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Stretch& stretch = stretches[axis];
    if (stretch.scale == 1 && method.coordinates != "tf_crop_and_resize") continue;
    const Array matrix =
        constant({stretch.to, stretch.from}, matrix_of(c, stretch, method), x.type);
    x = transform_axis(c, x, axis, matrix.transposed({1, 0}));
  }
  return x;
}

}  // namespace

Operators resizing_operators() {
  return {
      {"Resize", resize,
       "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside "
       "extrapolation_value keep_aspect_ratio_policy mode nearest_mode",
       1},
      {"Upsample", resize, "mode scales", 1},
  };
}

}  // namespace wafersim::operators
