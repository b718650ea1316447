#include <algorithm>

#include "graph/import/operators/families/families.h"

// A scale and a shift are formulas here. They become a layer's weights later, where they fit.

namespace wafersim::operators {
namespace {

constexpr double kUsualEpsilon = 1e-5;

/// Sees each factor of the axes from `first` on as an axis, since statistics need no order.
Array with_factors_apart(const Array& x, int first) {
  View view{{x.view.axes.begin(), x.view.axes.begin() + first}, x.view.offset};
  for (const Factor& run : x.transposed(axes_from(x, first)).view.runs())
    view.axes.push_back({run});
  return x.through(view);
}

/// Over all the axes from `first` on.
Array normalized(Context& c, const Array& x, int first, bool centred) {
  const bool is_scattered = std::ranges::any_of(
      axes_from(x, first), [&](int axis) { return x.view.axes[axis].size() > 1; });
  const Array terms = is_scattered ? with_factors_apart(x, first) : x;
  const std::vector<int> axes = axes_from(terms, first);
  const auto arrangement = Arrangement::as_stored(c, {terms}, axes);
  Draft draft = arrangement.reader_of(c, terms, "");
  make_normalization(draft, arrangement.argument_for(axes), c.real("epsilon", kUsualEpsilon),
                     centred);
  return reshape(c, arrangement.seen(c, c.emit(draft)), x.shape());
}

/// An input with `trailing` axes of one element added.
Array followed_by_ones(Context& c, size_t place, int trailing) {
  const Array& x = c.input(place);
  return reshape(c, x, spliced(x.shape(), x.rank(), x.rank(), Shape(trailing, 1)));
}

/// Whether the node has this input, and it is more than a `neutral` constant.
bool changes(Context& c, size_t place, double neutral) {
  if (!c.has_input(place)) return false;
  const Array given = c.input(place).compact();
  return !given.is_constant() || std::ranges::count(c.elements(given), neutral) < given.size();
}

/// By the node's second and third inputs, along the axes that come before the `trailing` ones.
Array scaled_and_shifted(Context& c, Array x, int trailing) {
  if (changes(c, 1, 1)) x = compute(c, "a * b", {x, followed_by_ones(c, 1, trailing)});
  return changes(c, 2, 0) ? compute(c, "a + b", {x, followed_by_ones(c, 2, trailing)}) : x;
}

Array over_last_axes(Context& c, bool centred) {
  const Array& x = c.input();
  return scaled_and_shifted(c, normalized(c, x, x.axis(c.integer("axis", -1)), centred), 0);
}

Array instance_normalization(Context& c) {
  const Array& x = c.input();
  return scaled_and_shifted(c, normalized(c, x, x.axis(2), /*centred=*/true), x.rank() - 2);
}

/// Before opset 21 the scale and the shift are a group's, and not a channel's.
Array group_normalization(Context& c) {
  const Array& x = c.input();
  const int64_t groups = c.integer("num_groups", {});
  require(groups > 0, "'num_groups' is not positive");
  const Array split =
      reshape(c, x, spliced(x.shape(), 1, 2, {groups, x.extent(x.axis(1)) / groups}));
  const Array y = normalized(c, split, 2, /*centred=*/true);
  if (c.node().opset < 21) return reshape(c, scaled_and_shifted(c, y, y.rank() - 2), x.shape());
  return scaled_and_shifted(c, reshape(c, y, x.shape()), x.rank() - 2);
}

/// This is how TensorFlow's layer normalization is exported.
Array by_computed_statistics(Context& c) {
  const int trailing = c.input().rank() - 2;
  const Array epsilon = number(c.real("epsilon", kUsualEpsilon));
  const Array deviations = compute(c, "a - b", {c.input(), followed_by_ones(c, 3, trailing)});
  const Array y =
      compute(c, "a / sqrt(b + c)", {deviations, followed_by_ones(c, 4, trailing), epsilon});
  return scaled_and_shifted(c, y, trailing);
}

Array batch_normalization(Context& c) {
  if (!c.flag("spatial", true)) throw Untranslatable("with statistics for each place");
  if (c.flag("training_mode") && !c.is_traced()) {
    c.assume("the batch's statistics in training only, although the file always uses them");
  }
  const Array& x = c.input();
  const int channels = x.axis(1);
  if (!c.input(3).is_stored() || !c.input(4).is_stored()) return by_computed_statistics(c);
  const auto arrangement = Arrangement::as_stored(c, {x}, {channels});
  Draft draft = arrangement.reader_of(c, x, "batch_normalization");
  if (const int64_t axis = arrangement.argument_for(channels); axis != -1) draft.set("axis", axis);
  draft.set("epsilon", c.real("epsilon", kUsualEpsilon));
  draft.set("momentum", c.real("momentum", 0.9));
  if (c.flag("frozen")) draft.set("use_moving_statistics", true);
  if (c.flag("unbiased")) draft.set("unbiased", true);
  const auto give = [&](const std::string& name, size_t place) {
    give_weight(c, draft, name, reshape(c, c.weight_input(place), {x.extent(channels)}));
  };
  changes(c, 1, 1) ? give("gamma", 1) : draft.set("scale", false);
  changes(c, 2, 0) ? give("beta", 2) : draft.set("center", false);
  give("moving_mean", 3);
  give("moving_variance", 4);
  return arrangement.seen(c, c.emit(draft));
}

Array local_response(Context& c) {
  const auto arrangement = Arrangement::channels_last(c, c.input());
  Draft draft = arrangement.reader_of(c, c.input(), "local_response_normalization");
  draft.arguments = {{"size", c.integer("size", {})},
                     {"alpha", c.real("alpha", 1e-4)},
                     {"beta", c.real("beta", 0.75)},
                     {"bias", c.real("bias", 1)}};
  return arrangement.seen(c, c.emit(draft));
}

}  // namespace

Operators normalization_operators() {
  constexpr std::string_view kOfLayers = "axis epsilon stash_type";
  return {
      {"BatchNormalization", batch_normalization,
       "epsilon momentum spatial training_mode frozen unbiased"},
      {"LayerNormalization", [](Context& c) { return over_last_axes(c, /*centred=*/true); },
       kOfLayers},
      {"RMSNormalization", [](Context& c) { return over_last_axes(c, /*centred=*/false); },
       kOfLayers},
      {"InstanceNormalization", instance_normalization, "epsilon"},
      {"GroupNormalization", group_normalization, "epsilon num_groups stash_type"},
      {"LRN", local_response, "size alpha beta bias"},
  };
}

}  // namespace wafersim::operators
