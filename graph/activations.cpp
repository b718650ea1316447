#include "graph/activations.h"

#include <numbers>

#include "graph/choice.h"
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

Value softmax(const Value& x, int axis) {
  const Value powers = exp(shift_below_zero(x, axis));
  const Value y = powers / reduce_along(Combine::sum, powers, axis);
  return with_gradient(x, y, [=](const Value& g) {
    const Value weighted = g * y;
    return weighted - y * reduce_along(Combine::sum, weighted, axis);
  });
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

Value gelu(const Value& x) {
  constexpr double kRootHalf = std::numbers::sqrt2 / 2;
  const auto normal_cdf = [=] { return 0.5 * (1 + erf(kRootHalf * x)); };
  return with_gradient(x, x * normal_cdf(), [=](const Value& g) {
    // Beyond 16 the density is zero in every format, and the square could overflow.
    const Value distance = minimum(abs(x), 16);
    const Value density = kRootHalf * std::numbers::inv_sqrtpi * exp(-0.5 * distance * distance);
    return g * (normal_cdf() + x * density);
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

struct NamedActivation {
  std::string_view name;
  Activation apply;
};

constexpr NamedActivation kActivations[] = {
    {"linear", plain<ops::linear>},     {"relu", plain<ops::relu>},
    {"relu6", plain<ops::relu6>},       {"leaky_relu", plain<ops::default_leaky_relu>},
    {"elu", plain<ops::default_elu>},   {"selu", plain<ops::selu>},
    {"gelu", plain<ops::gelu>},         {"silu", plain<ops::silu>},
    {"swish", plain<ops::silu>},        {"sigmoid", sigmoid_with_logits},
    {"tanh", plain<ops::tanh>},         {"softplus", plain<ops::softplus>},
    {"softsign", plain<ops::softsign>}, {"softmax", softmax_of_last_axis},
};

}  // namespace

Activation read_activation(const Setting& name) { return choose(name, kActivations).apply; }

LayerOutput apply_softmax(const ops::Value& x, int axis, const Policy& policy) {
  LayerOutput output{cast(ops::softmax(cast(x, policy.master), axis), x.format())};
  if (axis == x.rank() - 1) output.logits = {Logits::Of::softmax, x};
  return output;
}

}  // namespace wafersim
