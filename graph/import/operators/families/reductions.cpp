#include <algorithm>
#include <numeric>
#include <utility>

#include "graph/import/operators/families/families.h"

namespace wafersim::operators {
namespace {

using Terms = std::vector<double>::const_iterator;

double reduced(const std::string& function, Terms first, Terms end) {
  if (function == "prod") return std::accumulate(first, end, 1.0, std::multiplies<>());
  if (function == "sum") return std::accumulate(first, end, 0.0);
  require(first != end, "it joins no elements");
  if (function == "mean") return reduced("sum", first, end) / static_cast<double>(end - first);
  const auto best =
      function.ends_with("max") ? std::max_element(first, end) : std::min_element(first, end);
  return function.starts_with("arg") ? static_cast<double>(best - first) : *best;
}

Array fold(Context& c, const std::string& function, const Array& x, const std::vector<int>& axes,
           ElementType type) {
  std::vector<int> order = all_axes(x.shape());
  std::ranges::stable_partition(order,
                                [&](int axis) { return std::ranges::count(axes, axis) == 0; });
  Shape shape = x.shape();
  int64_t count = 1;
  for (const int axis : axes) count *= std::exchange(shape[axis], 1);
  const std::vector<double> terms = c.elements(x.transposed(order));
  return tabulate(c, shape, type, [&](int64_t place) {
    return reduced(function, terms.begin() + place * count, terms.begin() + (place + 1) * count);
  });
}

Array without_axes(const Array& x, const std::vector<int>& axes) {
  std::vector<int> kept = all_axes(x.shape());
  std::erase_if(kept, [&](int axis) { return std::ranges::count(axes, axis) > 0; });
  return x.transposed(kept);
}

Array log_of_sum_of_exponentials(Context& c, const Array& x, const std::vector<int>& axes) {
  const Array largest = compute(c, "stop_gradient(a)", {reduce(c, "max", x, axes)});
  const Array total = reduce(c, "sum", compute(c, "exp(a - b)", {x, largest}), axes);
  return compute(c, "log(a) + b", {total, largest});
}

using Join = std::function<Array(Context&, const Array&, const std::vector<int>&)>;

/// A reduction between two formulas, either of which may be empty.
Join between(std::string_view before, const std::string& function, std::string_view after) {
  return [=](Context& c, const Array& x, const std::vector<int>& axes) {
    const Array y = reduce(c, function, before.empty() ? x : compute(c, before, {x}), axes);
    return after.empty() ? y : compute(c, after, {y});
  };
}

Operator reduction(std::string_view name, const Join& join) {
  const auto translate = [=](Context& c) {
    const Array& x = c.input();
    std::vector<int> axes = axes_of(x, c.integers("axes", 1).value_or(Shape()));
    if (axes.empty() && !c.flag("noop_with_empty_axes")) axes = all_axes(x.shape());
    Array y = join(c, x, axes);
    if (name == "ReduceMean" && x.type == ElementType::whole) y = compute(c, "trunc(a)", {y});
    return c.flag("keepdims", true) ? y : without_axes(y, axes);
  };
  return {name, translate, "axes keepdims noop_with_empty_axes", 1};
}

Operator place_of_extreme(std::string_view name, const std::string& function) {
  const auto translate = [=](Context& c) {
    const Array& x = c.input();
    const int axis = x.axis(c.integer("axis", 0));
    const int64_t last = x.extent(axis) - 1;
    const bool from_end = c.flag("select_last_index");
    Array y = reduce(c, function, from_end ? slice(c, x, axis, last, last + 1, -1) : x, {axis});
    if (from_end) y = compute(c, "b - a", {y, number(static_cast<double>(last))});
    return c.flag("keepdims", true) ? y : without_axes(y, {axis});
  };
  return {name, translate, "axis keepdims select_last_index"};
}

Operator global_pooling(std::string_view name, const std::string& function) {
  return {name, [=](Context& c) {
            return reduce(c, function, c.input(), axes_from(c.input(), c.input().axis(2)));
          }};
}

/// Before opset 13 these work on all the axes from `axis` on, as one.
Operator along_axis(std::string_view name, Array (*function)(Context&, const Array&, int)) {
  const auto translate = [=](Context& c) {
    const Array& x = c.input();
    if (c.node().opset >= 13) return function(c, x, x.axis(c.integer("axis", -1)));
    const int axis = x.axis(c.integer("axis", 1));
    const Shape joined = spliced(x.shape(), axis, x.rank(), {size_between(x, axis, x.rank())});
    return reshape(c, function(c, reshape(c, x, joined), axis), x.shape());
  };
  return {name, translate, "axis"};
}

Array log_softmax(Context& c, const Array& x, int axis) {
  const Array shifted = compute(c, "a - stop_gradient(b)", {x, reduce(c, "max", x, {axis})});
  return compute(c, "a - b", {shifted, between("exp(a)", "sum", "log(a)")(c, shifted, {axis})});
}

Array lp_normalization(Context& c) {
  const int64_t p = c.integer("p", 2);
  require(p == 1 || p == 2, "'p' is neither 1 nor 2");
  const Join norm = p == 1 ? between("abs(a)", "sum", "") : between("a * a", "sum", "sqrt(a)");
  const Array& x = c.input();
  return compute(c, "a / where(b, b, 1)", {x, norm(c, x, {x.axis(c.integer("axis", -1))})});
}

}  // namespace

Array reduce(Context& c, const std::string& function, const Array& x,
             const std::vector<int>& axes) {
  const bool gives_place = function.starts_with("arg");
  const ElementType type = gives_place ? ElementType::whole : x.type;
  if (x.is_constant() || x.size() == 0) return fold(c, function, x, axes, type);
  std::vector<int> joined = axes;
  if (!gives_place) std::erase_if(joined, [&](int axis) { return x.extent(axis) == 1; });
  if (joined.empty()) return x;
  if (function == "prod") throw Untranslatable("of what depends on the data");

  const auto arrangement = Arrangement::as_stored(c, {x}, joined);
  Draft draft = arrangement.reader_of(c, x, "reduce");
  for (const int axis : joined) draft.shape[arrangement.place_of(axis)] = 1;
  draft.arguments = {
      {"function", function}, {"axis", arrangement.argument_for(joined)}, {"keepdims", true}};
  return arrangement.seen(c, c.emit(draft, type));
}

Array softmax(Context& c, const Array& x, int axis) {
  const auto arrangement = Arrangement::as_stored(c, {x}, {axis});
  Draft draft = arrangement.reader_of(c, x, "softmax");
  if (arrangement.argument_for(axis) != -1) draft.set("axis", arrangement.argument_for(axis));
  return arrangement.seen(c, c.emit(draft));
}

Operators reduction_operators() {
  return {
      reduction("ReduceSum", between("", "sum", "")),
      reduction("ReduceMean", between("", "mean", "")),
      reduction("ReduceMax", between("", "max", "")),
      reduction("ReduceMin", between("", "min", "")),
      reduction("ReduceProd", between("", "prod", "")),
      reduction("ReduceL1", between("abs(a)", "sum", "")),
      reduction("ReduceL2", between("a * a", "sum", "sqrt(a)")),
      reduction("ReduceSumSquare", between("a * a", "sum", "")),
      reduction("ReduceLogSum", between("", "sum", "log(a)")),
      reduction("ReduceLogSumExp", log_of_sum_of_exponentials),
      place_of_extreme("ArgMax", "argmax"),
      place_of_extreme("ArgMin", "argmin"),
      global_pooling("GlobalAveragePool", "mean"),
      global_pooling("GlobalMaxPool", "max"),
      along_axis("Softmax", softmax),
      along_axis("LogSoftmax", log_softmax),
      {"LpNormalization", lp_normalization, "axis p"},
  };
}

}  // namespace wafersim::operators
