#include "graph/layers/activations.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "graph/choice.h"
#include "graph/ops/gradients.h"
#include "graph/ops/ops.h"

namespace wafersim::ops {

Value leaky_relu(const Value& x, double negative_slope) {
  const Value y = select(less(0, x), x, negative_slope * x);
  return with_gradient(x, y,
                       [=](const Value& g) { return select(less(0, y), g, negative_slope * g); });
}

Value elu(const Value& x, double alpha, double scale) {
  const double depth = scale * alpha;
  const Value y = select(less(0, x), scale == 1 ? x : scale * x, depth * expm1(minimum(x, 0)));
  return with_gradient(x, y,
                       [=](const Value& g) { return g * select(less(0, y), scale, y + depth); });
}

Value sigmoid(const Value& x) {
  const Value small = exp(-abs(x));
  const Value y = select(less(x, 0), small, 1) / (1 + small);
  return with_gradient(x, y, [=](const Value& g) { return g * (y * (1 - y)); });
}

Value softplus(const Value& x) {
  const Value y = maximum(x, 0) + log1p(exp(-abs(x)));
  return with_gradient(x, y, [=](const Value& g) { return g * -expm1(-y); });
}

Value shift_below_zero(const Value& x, int axis) {
  return x - stop_gradient(reduce_along(Combine::maximum, x, axis));
}

Exponentials::Exponentials(const Value& logits, int axis, Format master)
    : kept(all_axes(logits.shape)) {
  kept.erase(kept.begin() + axis);
  largest = cast(reduce(Combine::maximum, logits, kept), master);
  powers = exp(cast(logits, master) - spread(largest, logits.shape, kept));
  total = reduce(Combine::sum, powers, kept);
}

Value softmax(const Value& x, int axis, Format master, std::span<const Mask> masks) {
  // Far below any score, and far enough from the format's end to have a score taken from it.
  const double hidden = -std::ldexp(1, x.format().max_exponent());
  Value shown = x;
  for (const auto& [where, hides] : masks) {
    shown = hides ? select(where, hidden, shown) : select(where, shown, hidden);
  }

  const Exponentials all(shown, axis, master);
  const auto over_x = [shape = x.shape, kept = all.kept](const Value& value) {
    return spread(value, shape, kept);
  };
  const Value factor = (masks.empty() ? Operand(1) : less(hidden, all.largest)) / all.total;
  const Value y = cast(all.powers * over_x(factor), x.format());
  // What is hidden has a share of zero, and so gets no gradient.
  return with_gradient(x, y, [=](const Value& g) { return through_softmax(y, g, axis, master); });
}

namespace {

Value linear(const Value& x) { return x; }
Value relu(const Value& x) { return maximum(x, 0); }
Value default_leaky_relu(const Value& x) { return leaky_relu(x, 0.2); }
Value default_elu(const Value& x) { return elu(x, 1); }
Value selu(const Value& x) { return elu(x, 1.6732632423543772, 1.0507009873554805); }

Value relu6(const Value& x) {
  const Value y = minimum(relu(x), 6);
  return with_gradient(
      x, y, [=](const Value& g) { return select(less(0, y), select(less(y, 6), g, 0), 0); });
}

/// Beyond this a GELU's gate is 0 or 1 in every format, and a power of x could overflow.
Value within_gate(const Value& x) { return minimum(maximum(x, -16), 16); }

Value gelu(const Value& x) {
  constexpr double kRootHalf = std::numbers::sqrt2 / 2;
  const auto normal_cdf = [](const Value& z) { return 0.5 + 0.5 * erf(z); };
  return with_gradient(x, x * normal_cdf(kRootHalf * x), [=](const Value& g) {
    const Value z = kRootHalf * within_gate(x);
    const Value slope = std::numbers::inv_sqrtpi * z * exp(-z * z);
    return g * (normal_cdf(z) + slope);
  });
}

/// The form with tanh, which GPT-2 has.
Value gelu_approximate(const Value& x) {
  constexpr double kLinear = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  constexpr double kCubic = 0.044715 * kLinear;
  const auto gate_of = [=](const Value& z, const Value& square) {
    return 0.5 + 0.5 * tanh(z * (kLinear + kCubic * square));
  };
  const Value bounded = within_gate(x);
  return with_gradient(x, x * gate_of(bounded, bounded * bounded), [=](const Value& g) {
    const Value z = within_gate(x);
    const Value square = z * z;
    const Value gate = gate_of(z, square);
    const Value steepness = z * (2 * kLinear + 6 * kCubic * square);
    return g * (gate * (1 + (1 - gate) * steepness));
  });
}

Value silu(const Value& x) {
  return with_gradient(x, x * sigmoid(x), [=](const Value& g) {
    const Value gate = sigmoid(x);
    return g * (gate * (1 + x * (1 - gate)));
  });
}

Value softsign(const Value& x) {
  return with_gradient(x, x / (1 + abs(x)), [=](const Value& g) {
    const Value divisor = 1 + abs(x);
    return g / divisor / divisor;
  });
}

Value hard_sigmoid(const Value& x) { return relu6(x + 3) * (1.0 / 6); }
Value hard_silu(const Value& x) { return x * hard_sigmoid(x); }
Value mish(const Value& x) { return x * tanh(softplus(x)); }

}  // namespace
}  // namespace wafersim::ops

namespace wafersim {
namespace {

template <ops::Value (*function)(const ops::Value&)>
LayerOutput plain(const ops::Value& x, const Policy&) {
  return {function(x)};
}

LayerOutput sigmoid_with_logits(const ops::Value& x, const Policy&) {
  return {ops::sigmoid(x), Logits{Logits::Of::sigmoid, x}};
}

LayerOutput softmax_of_last_axis(const ops::Value& x, const Policy& policy) {
  return apply_softmax(x, x.rank() - 1, policy);
}

LayerOutput log_softmax(const ops::Value& x, const Policy& policy) {
  const ops::Value shifted = shift_below_zero(cast(x, policy.master), x.rank() - 1);
  return {cast(shifted - log(reduce_along(Combine::sum, exp(shifted), -1)), x.format())};
}

struct NamedActivation {
  std::string_view name;
  Activation apply;
};

constexpr NamedActivation kActivations[] = {
    {"linear", plain<ops::linear>},
    {"relu", plain<ops::relu>},
    {"relu6", plain<ops::relu6>},
    {"leaky_relu", plain<ops::default_leaky_relu>},
    {"elu", plain<ops::default_elu>},
    {"selu", plain<ops::selu>},
    {"gelu", plain<ops::gelu>},
    {"silu", plain<ops::silu>},
    {"swish", plain<ops::silu>},
    {"sigmoid", sigmoid_with_logits},
    {"tanh", plain<ops::tanh>},
    {"softplus", plain<ops::softplus>},
    {"gelu_approximate", plain<ops::gelu_approximate>},
    {"softsign", plain<ops::softsign>},
    {"softmax", softmax_of_last_axis},
    {"log_softmax", log_softmax},
    {"hard_sigmoid", plain<ops::hard_sigmoid>},
    {"hard_silu", plain<ops::hard_silu>},
    {"hard_swish", plain<ops::hard_silu>},
    {"mish", plain<ops::mish>},
    {"exponential", plain<ops::exp>},
};

}  // namespace

Activation read_activation(const Setting& name) { return choose(name, kActivations).apply; }

Activation activation_named(std::string_view name) {
  const auto* found = std::ranges::find(kActivations, name, &NamedActivation::name);
  ensure(found != std::end(kActivations), "no activation has this name");
  return found->apply;
}

LayerOutput apply_softmax(const ops::Value& x, int axis, const Policy& policy) {
  LayerOutput output{ops::softmax(x, axis, policy.master)};
  if (axis == x.rank() - 1) output.logits = {Logits::Of::softmax, x};
  return output;
}

}  // namespace wafersim
