#include <algorithm>

#include "graph/import/operators/families/families.h"
#include "graph/limits.h"

// The operators that only change how an array is seen.

namespace wafersim::operators {
namespace {

Array reshape_node(Context& c) {
  const Array& x = c.input();
  Shape shape = c.required_integers("shape", 1);
  for (size_t axis = 0; axis < shape.size() && !c.flag("allowzero"); ++axis) {
    if (shape[axis] == 0) shape[axis] = x.extent(x.axis(static_cast<int64_t>(axis)));
  }
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    check_shape(shape);
    *open = x.size() / std::max<int64_t>(element_count(shape), 1);
  }
  return reshape(c, x, shape);
}

Array flatten(Context& c) {
  const Array& x = c.input();
  const int64_t given = c.integer("axis", 1);
  const int axis = given == x.rank() ? x.rank() : x.axis(given);
  return reshape(c, x, {size_between(x, 0, axis), size_between(x, axis, x.rank())});
}

Array squeeze(Context& c) {
  const Array& x = c.input();
  const std::optional<Shape> given = c.integers("axes", 1);
  const std::vector<int> named = axes_of(x, given.value_or(Shape()));
  std::vector<int> kept = all_axes(x.shape());
  std::erase_if(kept, [&](int axis) {
    return named.empty() ? x.extent(axis) == 1 : std::ranges::count(named, axis) > 0;
  });
  Array result = x.transposed(kept);
  require(result.size() == x.size(), "an axis that it removes has several elements");
  return result;
}

Array unsqueeze(Context& c) {
  const Array& x = c.input();
  const Shape given = c.required_integers("axes", 1);
  check_shape(Shape(x.rank() + given.size(), 1));
  std::vector<int> added = axes_of(x.with_rank(x.rank() + static_cast<int>(given.size())), given);
  std::ranges::sort(added);
  std::vector<int> order = all_axes(x.shape());
  for (const int axis : added) order.insert(order.begin() + axis, -1);
  return x.transposed(order);
}

Array transpose(Context& c) {
  const Array& x = c.input();
  std::vector<int> order = all_axes(x.shape());
  std::ranges::reverse(order);
  if (const auto given = c.integers("perm")) order = axes_of(x, *given);
  require(std::ssize(order) == x.rank(), "'perm' does not name each axis");
  return x.transposed(order);
}

Array tile(Context& c) {
  Array x = c.input();
  const Shape repeats = c.required_integers("repeats", 1);
  require(std::ssize(repeats) == x.rank(), "'repeats' does not have a number for each axis");
  check_shape(repeats);
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (repeats[axis] == 1) continue;
    // The size of an empty array says nothing of its other axes.
    check_shape({x.extent(axis), repeats[axis]});
    x.view.axes[axis].insert(x.view.axes[axis].begin(), {repeats[axis], 0});
    check_shape(x.shape());
  }
  return x;
}

struct Blocks {
  explicit Blocks(Context& c)
      : shape(c.input().shape()),
        size(c.integer("blocksize", {})),
        depth_first(c.text("mode", "DCR") == "CRD") {
    require(shape.size() == 4, "its input does not have 4 axes");
    require(size > 0 && size < kMaxUnits, "'blocksize' is out of range");
  }

  Shape shape;
  int64_t size;
  bool depth_first;  ///< The channels are [depth, row, column], and not [row, column, depth].
};

Array depth_to_space(Context& c) {
  const auto [in, size, depth_first] = Blocks(c);
  const int64_t depth = in[1] / (size * size);
  const Shape channels = depth_first ? Shape{depth, size, size} : Shape{size, size, depth};
  const Array split = reshape(c, c.input(), spliced(in, 1, 2, channels));
  const auto order = depth_first ? std::vector{0, 1, 4, 2, 5, 3} : std::vector{0, 3, 4, 1, 5, 2};
  return reshape(c, split.transposed(order), {in[0], depth, in[2] * size, in[3] * size});
}

Array space_to_depth(Context& c) {
  const auto [in, size, depth_first] = Blocks(c);
  const Array split = reshape(c, c.input(), {in[0], in[1], in[2] / size, size, in[3] / size, size});
  const auto order = depth_first ? std::vector{0, 1, 3, 5, 2, 4} : std::vector{0, 3, 5, 1, 2, 4};
  return reshape(c, split.transposed(order),
                 {in[0], in[1] * size * size, in[2] / size, in[3] / size});
}

}  // namespace

std::vector<int> axes_of(const Array& x, const Shape& given) {
  std::vector<int> axes;
  for (const int64_t axis : given) {
    require(std::ranges::count(axes, x.axis(axis)) == 0, "it names an axis twice");
    axes.push_back(x.axis(axis));
  }
  return axes;
}

std::vector<int> axes_from(const Array& x, int first) {
  const std::vector<int> axes = all_axes(x.shape());
  return {axes.begin() + first, axes.end()};
}

Shape spliced(Shape shape, int first, int end, const Shape& middle) {
  shape.insert(shape.erase(shape.begin() + first, shape.begin() + end), middle.begin(),
               middle.end());
  return shape;
}

int64_t size_between(const Array& x, int first, int end) {
  const Shape shape = x.shape();
  return element_count({shape.begin() + first, shape.begin() + end});
}

Operators shape_operators() {
  return {
      {"Reshape", reshape_node, "allowzero", 1},
      {"Flatten", flatten, "axis"},
      {"Squeeze", squeeze, "axes", 1},
      {"Unsqueeze", unsqueeze, "axes", 1},
      {"Transpose", transpose, "perm"},
      {"Expand", [](Context& c) { return c.input().expanded(c.required_integers("shape", 1)); }, "",
       1},
      {"Tile", tile, "", 1},
      {"DepthToSpace", depth_to_space, "blocksize mode"},
      {"SpaceToDepth", space_to_depth, "blocksize mode"},
  };
}

}  // namespace wafersim::operators
