#include <algorithm>

#include "graph/import/operators/families/families.h"

namespace wafersim::operators {
namespace {

/// The attribute `noise_shape` broadcasts against the input, as TensorFlow's does.
OpenShape noise_shape_of(Context& c, const Shape& given, const Arrangement& arrangement) {
  const Array& x = c.input();
  require(common_shape(given, x.shape()) == x.shape(), "'noise_shape' does not fit its input");
  const Shape sizes = spliced(given, 0, 0, Shape(x.rank() - given.size(), 1));
  const std::optional<BatchPlace> place = x.view.batch_place();
  if (place && sizes[place->axis] == 1) throw AcrossBatch();
  OpenShape shape(1);
  for (const int axis : arrangement.order()) {
    shape.push_back(axis >= 0 && sizes[axis] == 1 ? std::optional<int64_t>(1) : std::nullopt);
  }
  return shape;
}

Array dropout(Context& c) {
  const Array& x = c.input();
  const bool has_mode = c.node().opset >= 12;
  const double rate = c.real("ratio", 0.5, 1);
  if (rate == 0 || (has_mode && c.integer("training_mode", c.is_traced(), 2) == 0)) return x;
  if (has_mode && !c.is_traced()) c.assume("dropout in training only, although the file has it on");

  // Elements that are repeats of each other still get draws of their own.
  std::vector<int> whole = all_axes(x.shape());
  const std::optional<BatchPlace> place = likely_batch_place(c, x);
  std::erase_if(whole,
                [&](int axis) { return x.extent(axis) == 1 || (place && place->axis == axis); });
  const auto arrangement = Arrangement::as_stored(c, {x}, whole);
  Draft draft = arrangement.reader_of(c, x, "dropout");
  draft.set("rate", rate);
  if (place && c.is_batchless(x)) draft.set("each_sample", true);
  if (const auto given = c.integers("noise_shape")) {
    draft.set("noise_shape", noise_shape_of(c, *given, arrangement));
  }
  return arrangement.seen(c, c.emit(draft));
}

/// Without a batch, all samples get the same draws.
Array draws_like(Context& c, const Array& x, const std::string& distribution) {
  const std::optional<BatchPlace> place = likely_batch_place(c, x);
  const Shape of_sample = without_batch(c, x, place).shape();
  Draft draft{.type = "random", .shape = of_sample};
  std::erase(draft.shape, 1);
  if (draft.shape.empty()) draft.shape = {1};
  draft.arguments = {{"distribution", distribution}, {"shape", draft.shape}};
  if (!place && (c.batch() > 1 || x.is_weight())) draft.set("once", true);
  return with_batch(c, reshape(c, c.emit(draft), of_sample), place);
}

Array stretched(Context& c, const Array& draws, double factor, double offset) {
  const Array scaled = factor == 1 ? draws : compute(c, "a * b", {draws, number(factor)});
  return offset == 0 ? scaled : compute(c, "a + b", {scaled, number(offset)});
}

Array normal_like(Context& c) {
  return stretched(c, draws_like(c, c.input(), "normal"), c.real("scale", 1), c.real("mean", 0));
}

Array uniform_like(Context& c) {
  const double low = c.real("low", 0);
  return stretched(c, draws_like(c, c.input(), "uniform"), c.real("high", 1) - low, low);
}

}  // namespace

Operators random_operators() {
  return {
      {"Dropout", dropout, "ratio seed noise_shape", 1},
      {"RandomNormalLike", normal_like, "dtype mean scale seed"},
      {"RandomUniformLike", uniform_like, "dtype high low seed"},
  };
}

}  // namespace wafersim::operators
