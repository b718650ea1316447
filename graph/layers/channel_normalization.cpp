#include "graph/layers/channel_normalization.h"

#include "graph/layers/arguments.h"
#include "graph/limits.h"
#include "graph/ops/ops.h"
#include "graph/ops/windows.h"

namespace wafersim {
namespace {

using ops::Value;

/// Sums of tensors of one shape, in float32: for each channel, and with groups for each sample too.
struct ChannelSums {
  ChannelSums(Shape tensor, int axis, std::optional<int64_t> group_count)
      : shape(std::move(tensor)),
        kept(group_count ? std::vector{0, axis} : std::vector{axis}),
        members(shape[axis] / group_count.value_or(shape[axis])) {}

  Value of(const Value& x) const { return reduce(Combine::sum, x, kept, kFloat32); }
  Value of_products(const Value& a, const Value& b) const { return contract(a, b, kept, kFloat32); }
  /// Sums the samples away too.
  Value of_batch(const Value& sums) const { return reduce(Combine::sum, sums, {sums.rank() - 1}); }

  /// Gives each channel the mean of all the terms in its group.
  Value mean(const Value& sums) const {
    const int64_t terms = element_count(shape) / element_count(sums.shape) * members;
    return (members > 1 ? of_groups(sums) : sums) * (1 / static_cast<double>(terms));
  }

  Value of_groups(const Value& sums) const {
    const int64_t samples = sums.shape[0];
    const int64_t channels = sums.shape[1];
    const Window into_groups{.axis = 1, .stride = members, .tap = 2};
    const Window to_members{.axis = 1, .tap = 2, .dilation = -1, .divisor = members};
    const Value totals = reduce_last(
        Combine::sum, slide(sums, {samples, channels / members, members}, {0, 1}, {into_groups}));
    return reduce_last(Combine::sum,
                       slide(totals, {samples, channels, members}, {0, 1}, {to_members}));
  }

  /// What there is one of for each sum, seen in the tensors' shape.
  Value everywhere(const Value& x, Format format) const {
    return spread(cast(x, format), shape, {kept.end() - x.rank(), kept.end()});
  }

  Shape shape;
  std::vector<int> kept;
  int64_t members;  ///< The channels in a group.
};

/// x * factor + shift, computed in the master format.
Value affine(const Value& x, const ChannelSums& sums, const Value& factor,
             const std::optional<Value>& shift, Format master) {
  const Value factors = sums.everywhere(factor, master);
  const auto shifts = shift ? std::optional(sums.everywhere(*shift, master)) : std::nullopt;
  const Value scaled = cast(x, master) * factors;
  return cast(shifts ? scaled + *shifts : scaled, x.format());
}

/// A tensor of which statistics have been taken, and they, in float32.
struct Moments {
  Value base;                   ///< The tensor, or if there is no offset, that less its mean.
  std::optional<Value> offset;  ///< The mean of the base.
  Value mean;
  Value variance;
};

Moments moments_of(const Value& x, const ChannelSums& sums, const Policy& policy) {
  const Value total = sums.of(x);
  if (!policy.mixed()) {
    const Value mean = sums.mean(total);
    const Value deviations = x - sums.everywhere(mean, x.format());
    return {deviations, {}, mean, sums.mean(sums.of_products(deviations, deviations))};
  }
  // Both sums at once, which saves waiting for the batch twice. What the difference loses is in
  // bits that a 16-bit tensor never had.
  const Value squares = sums.of_products(x, x);
  const Value mean = sums.mean(total);
  return {x, mean, mean, maximum(sums.mean(squares) - mean * mean, 0)};
}

/// A layer's weights in float32, where it has them.
struct ScaleAndShift {
  ScaleAndShift(const ChannelNormalization& how, const LayerCall& call) {
    if (how.scale) gamma = cast(call.weights.front(), kFloat32);
    if (how.center) beta = cast(call.weights[how.scale ? 1 : 0], kFloat32);
  }

  Value scaled(const Value& x) const { return gamma ? x * *gamma : x; }

  /// What to add to a tensor with this mean, after its factor.
  std::optional<Value> shift(const std::optional<Value>& mean, const Value& factor) const {
    if (!mean) return beta;
    return beta ? *beta - *mean * factor : -(*mean * factor);
  }

  std::optional<Value> gamma;
  std::optional<Value> beta;
};

/// The gradients of the input, and then of gamma and beta where the layer has them.
std::vector<Value> gradients_of(const Value& g, const Moments& moments,
                                const Value& inverse_deviation, const ChannelSums& sums,
                                const ScaleAndShift& weights, Format master) {
  const Value& r = inverse_deviation;
  const Value total = sums.of(g);
  const Value products = sums.of_products(g, moments.base);
  const Value along_output = (moments.offset ? products - *moments.offset * total : products) * r;

  // The input's gradient is g * factor - base * slope - level.
  const Value slope = sums.mean(weights.scaled(along_output)) * r * r;
  Value level = sums.mean(weights.scaled(total)) * r;
  if (moments.offset) level = level - *moments.offset * slope;
  const Value factors = sums.everywhere(weights.scaled(r), master);
  const Value slopes = sums.everywhere(slope, master);
  const Value levels = sums.everywhere(level, master);
  const Value passed = cast(g, master) * factors;
  const Value explained = cast(moments.base, master) * slopes + levels;

  std::vector<Value> gradients{cast(passed - explained, g.format())};
  if (weights.gamma) gradients.push_back(cast(sums.of_batch(along_output), master));
  if (weights.beta) gradients.push_back(cast(sums.of_batch(total), master));
  return gradients;
}

}  // namespace

ChannelNormalization ChannelNormalization::read(Section& arguments, const Shape& input,
                                                std::vector<LayerWeight>& weights) {
  const ChannelNormalization how{.axis = read_axis(arguments, input),
                                 .epsilon = arguments.number("epsilon", 1e-3, 0, kLargestFloat),
                                 .scale = arguments.boolean("scale", true),
                                 .center = arguments.boolean("center", true)};
  const Shape shape{input[how.axis - 1]};
  constexpr auto kUse = LayerWeight::Use::master;
  const LayerWeight gamma = read_weight(arguments, {"gamma", shape, {.centre = 1}, kUse});
  const LayerWeight beta = read_weight(arguments, {"beta", shape, {}, kUse});
  if (how.scale) weights.push_back(gamma);
  if (how.center) weights.push_back(beta);
  return how;
}

ChannelNormalization::Result ChannelNormalization::by_own_statistics(
    const LayerCall& call, std::optional<int64_t> groups) const {
  const Value& x = call.input();
  const Format master = call.policy.master;
  const ChannelSums sums(x.shape, axis, groups);
  const Moments moments = moments_of(x, sums, call.policy);
  const ScaleAndShift weights(*this, call);
  const Value variance = cast(moments.variance, master);
  const Value inverse_deviation = cast(1 / sqrt(variance + epsilon), kFloat32);
  const Value factor = weights.scaled(inverse_deviation);
  const Value y = affine(moments.base, sums, factor, weights.shift(moments.offset, factor), master);

  std::vector<Value> sources{x};
  sources.insert(sources.end(), call.weights.begin(), call.weights.begin() + scale + center);
  const auto rule = [=](const Value& g) {
    return gradients_of(stored(g), moments, inverse_deviation, sums, weights, master);
  };
  return {with_gradients(sources, y, rule), cast(moments.mean, master), variance};
}

Value ChannelNormalization::by_given_statistics(const LayerCall& call, const Value& mean,
                                                const Value& variance) const {
  const ScaleAndShift weights(*this, call);
  const Value factor = weights.scaled(cast(1 / sqrt(variance + epsilon), kFloat32));
  return affine(call.input(), {call.input().shape, axis, {}}, factor,
                weights.shift(cast(mean, kFloat32), factor), call.policy.master);
}

}  // namespace wafersim
