#include <algorithm>
#include <cmath>
#include <future>

#include "graph/import/operators/families/families.h"

// The operators that make constants, and those that only combine their input with one.

namespace wafersim::operators {
namespace {

using StoredPointer = std::shared_ptr<const StoredArray>;

Array constant_node(Context& c) {
  if (const auto* value = c.attribute<StoredPointer>("value")) return Array::of(*value);
  for (const auto& [name, type] :
       {std::pair<std::string, ElementType>{"value_int", ElementType::whole},
        {"value_float", ElementType::real}}) {
    if (c.reals(name)) return number(c.real(name, {}), type);
    if (const auto list = c.reals(name + 's')) return constant({std::ssize(*list)}, *list, type);
  }
  throw Malformed("it has no value");
}

Array constant_of_shape(Context& c) {
  const auto* value = c.attribute<StoredPointer>("value");
  const Array element = value != nullptr ? reshape(c, Array::of(*value), {}) : number(0);
  return element.expanded(c.required_integers("shape", 0));
}

Array shape_node(Context& c) {
  const Shape shape = c.input().shape();
  const auto bound = [&](std::string_view name, int64_t fallback) {
    const int64_t given = c.integer(name, fallback);
    return std::clamp<int64_t>(given < 0 ? given + std::ssize(shape) : given, 0, std::ssize(shape));
  };
  const int64_t start = bound("start", 0);
  const int64_t end = std::max(start, bound("end", std::ssize(shape)));
  return constant({end - start}, {shape.begin() + start, shape.begin() + end}, ElementType::whole);
}

Array range(Context& c) {
  const double start = c.real("start", {}, 0);
  const double delta = c.real("delta", {}, 2);
  const double count = std::ceil((c.real("limit", {}, 1) - start) / delta);
  require(std::isfinite(count), "the range has no end");
  return tabulate(c, {static_cast<int64_t>(std::clamp(count, 0.0, 0x1p62))}, c.input().type,
                  [&](int64_t i) { return start + static_cast<double>(i) * delta; });
}

/// 1 where `holds` of how far an element of a matrix lies right of the diagonal.
Array band(Context& c, int64_t rows, int64_t columns, const std::function<bool(int64_t)>& holds) {
  return tabulate(c, {rows, columns}, ElementType::truth,
                  [&](int64_t place) { return holds(place % columns - place / columns); });
}

Array triangle(Context& c) {
  const Array& x = c.input();
  const int64_t k = c.integer("k", 0, 1);
  const bool upper = c.flag("upper", true);
  const Array kept = band(c, x.extent(x.axis(-2)), x.extent(x.axis(-1)),
                          [&](int64_t right) { return upper ? right >= k : right <= k; });
  return compute(c, "where(b, a, 0)", {x, kept});
}

Array cumulative_sum(Context& c) {
  const Array& x = c.input();
  const int axis = x.axis(c.integer("axis", {}, 1));
  const int64_t direction = c.flag("reverse") ? -1 : 1;
  const int64_t nearest = c.flag("exclusive") ? 1 : 0;
  return transform_axis(c, x, axis, band(c, x.extent(axis), x.extent(axis), [&](int64_t right) {
                          return right * direction >= nearest;
                        }));
}

Array one_hot(Context& c) {
  const Array& indices = c.input();
  const int64_t depth = c.integer("depth", {}, 1);
  const std::vector<double> values = c.elements(c.input(2));
  require(values.size() == 2, "'values' is not a pair");
  const int axis = indices.with_rank(indices.rank() + 1).axis(c.integer("axis", -1));
  const Array classes = tabulate(c, spliced(Shape(indices.rank(), 1), axis, axis, {depth}),
                                 ElementType::whole, [](int64_t place) { return place; });
  return compute(c, "where(trunc(a) + (a <= -1) * c == b, e, d)",
                 {reshape(c, indices, spliced(indices.shape(), axis, axis, {1})), classes,
                  number(static_cast<double>(depth)), number(values[0]), number(values[1])},
                 c.input(2).type);
}

}  // namespace

Array constant_when_read(Context& c, const Shape& shape, ElementType type,
                         const std::function<std::vector<double>()>& make_elements) {
  constexpr int64_t kMostAtOnce = 1 << 18;
  c.charge(shape);
  if (element_count(shape) <= kMostAtOnce) return constant(shape, make_elements(), type);
  const auto open = [elements = std::async(std::launch::deferred, make_elements).share()] {
    return [elements, &all = elements.get()](int64_t place) { return all[place]; };
  };
  return Array::of(
      std::make_shared<const StoredArray>(StoredArray{.shape = shape, .type = type, .open = open}));
}

Array tabulate(Context& c, const Shape& shape, ElementType type,
               const std::function<double(int64_t)>& element) {
  c.charge(shape);
  std::vector<double> elements(element_count(shape));
  for (int64_t place = 0; double& each : elements) each = element(place++);
  return constant(shape, std::move(elements), type);
}

Operators constant_operators() {
  const auto size = [](Context& c) {
    return number(static_cast<double>(c.input().size()), ElementType::whole);
  };
  return {
      {"Constant", constant_node, "value value_int value_ints value_float value_floats"},
      {"ConstantOfShape", constant_of_shape, "value", 0},
      {"Shape", shape_node, "start end"},
      {"Size", size},
      {"Range", range, "stash_type", 0},
      {"Trilu", triangle, "upper", 1},
      {"CumSum", cumulative_sum, "exclusive reverse", 1},
      {"OneHot", one_hot, "axis", 1},
  };
}

}  // namespace wafersim::operators
