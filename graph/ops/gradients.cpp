#include "graph/ops/gradients.h"

#include <algorithm>
#include <numbers>

#include "base/error.h"
#include "graph/ops/lookup.h"
#include "graph/ops/ops.h"

namespace wafersim::ops {
namespace {

/// An op's tensors and the gradient of its output, all seen over its space.
struct Site {
  std::vector<Value> inputs;
  Value output;
  Value gradient;
};

/// Whether a small change in an op's input can change its output.
bool passes_gradient(const Op& op, size_t input) {
  if (op.kind == Op::Kind::lookup) return input == 1;
  if (op.kind != Op::Kind::elementwise) return true;
  switch (op.function) {
    case Function::not_finite:
    case Function::less:
    case Function::equal: return false;
    case Function::select: return input > 0;
    default: return true;
  }
}

/// Where they can, the rules use the output, which the next op has kept anyway.
Value through_function(Function function, const Site& site, size_t input) {
  const Value& g = site.gradient;
  const Value& y = site.output;
  const Value& a = site.inputs.front();
  const Value& b = site.inputs.back();
  const auto route = [&](const Value& condition, bool if_true) {
    return if_true ? select(condition, g, 0) : select(condition, 0, g);
  };

  switch (function) {
    case Function::cast: return cast(g, a.format());
    case Function::negate: return -g;
    case Function::abs: return select(less(a, 0), -g, route(less(0, a), true));
    case Function::sqrt: return 0.5 * g / y;
    case Function::exp: return g * y;
    case Function::expm1: return g * (y + 1);
    case Function::log: return g / a;
    case Function::log1p: return g / (a + 1);
    case Function::tanh: return g * (1 - y * y);
    case Function::erf: return g * (2 * std::numbers::inv_sqrtpi * exp(-a * a));
    case Function::add: return g;
    case Function::subtract: return input == 0 ? g : -g;
    case Function::multiply: return g * (input == 0 ? b : a);
    case Function::divide: return input == 0 ? g / b : -g * (y / b);
    case Function::maximum: return route(less(b, y), input == 0);
    case Function::minimum: return route(less(y, b), input == 0);
    case Function::select: return route(a, input == 1);
    default: throw InternalError("this function has no gradient");
  }
}

/// Equal maxima share the gradient.
Value through_maximum(const Site& site, const std::vector<int>& kept) {
  const Value is_largest = equal(site.inputs[0], site.output);
  const Value ties = spread(reduce(Combine::sum, is_largest, kept), is_largest.shape, kept);
  return select(is_largest, site.gradient / ties, 0);
}

/// Turns the gradient of a view into that of its tensor, which has the given axes of the view.
Value onto_tensor(const Value& gradient, const std::vector<int>& axes) {
  return reduce(Combine::sum, gradient, axes);
}

class BackwardPass {
 public:
  BackwardPass(Builder& builder, std::span<const Value> sources)
      : builder_(builder),
        forward_(builder.graph().ops),
        varies_(builder.graph().tensors.size()),
        totals_(varies_.size()) {
    for (const Value& source : sources) varies_[source.id] = true;
    for (const Op& op : forward_) {
      if (!varying_inputs(op).empty()) varies_[op.output.tensor] = true;
    }
  }

  void run(const Value& result, const Value& seed) {
    add(result.id, onto_tensor(seed, result.axes));
    for (auto last = forward_.rbegin(); last != forward_.rend();) {
      const int layer = last->layer;
      const auto end =
          std::find_if(last, forward_.rend(), [&](const Op& op) { return op.layer != layer; });
      builder_.enter(layer, MemoryKind::gradients);
      for (bool to_weights : {false, true}) {
        std::for_each(last, end, [&](const Op& op) { propagate(op, to_weights); });
      }
      last = end;
    }
  }

  const std::optional<Value>& gradient_of(TensorId tensor) const { return totals_[tensor]; }

 private:
  struct Edge {
    size_t input;
    TensorId tensor;
  };

  /// The inputs through which the op's gradient can reach a source.
  std::vector<Edge> varying_inputs(const Op& op) const {
    std::vector<Edge> edges;
    if (const GradientOverride* custom = builder_.gradient_override(op.output.tensor)) {
      if (custom->source) edges.push_back({0, custom->source->id});
    } else {
      for (size_t input = 0; input < op.inputs.size(); ++input) {
        if (passes_gradient(op, input)) edges.push_back({input, op.inputs[input].tensor});
      }
    }
    std::erase_if(edges, [&](const Edge& edge) { return !varies_[edge.tensor]; });
    return edges;
  }

  void propagate(const Op& op, bool to_weights) {
    if (!totals_[op.output.tensor]) return;
    for (const auto& [input, tensor] : varying_inputs(op)) {
      const bool is_weight = builder_.graph().tensors[tensor].kind == MemoryKind::weights;
      if (is_weight == to_weights) add(tensor, through(op, input, *totals_[op.output.tensor]));
    }
  }

  /// What the gradient of an op's output adds to that of one input.
  Value through(const Op& op, size_t input, const Value& gradient) {
    if (const GradientOverride* custom = builder_.gradient_override(op.output.tensor)) {
      return onto_tensor(custom->rule(gradient), custom->source->axes);
    }
    const std::vector<int>& axes = op.inputs[input].axes;
    const Format format = builder_.graph().tensors[op.inputs[input].tensor].format;
    const auto through_product = [&] {
      const Site site = site_of(op, stored(cast(gradient, format)));
      return input == 0 ? contract(site.gradient, site.inputs[1], axes)
                        : contract(site.inputs[0], site.gradient, axes);
    };
    switch (op.kind) {
      case Op::Kind::contract: return through_product();
      case Op::Kind::elementwise:
        // The products for a factor that repeats are summed as they are made, and never stored.
        if (op.function == Function::multiply && axes.size() < op.space.size()) {
          return through_product();
        }
        return onto_tensor(through_function(op.function, site_of(op, gradient), input), axes);
      case Op::Kind::reduce: {
        const Site site = site_of(op, cast(gradient, format));
        return op.combine == Combine::sum ? site.gradient : through_maximum(site, op.output.axes);
      }
      case Op::Kind::reshape:
        return reshape(gradient, builder_.value_of(op.inputs[input].tensor).shape);
      case Op::Kind::lookup: {
        const Site site = site_of(op, stored(gradient));
        return lookup(site.inputs[0], site.gradient, op.parameter, axes);
      }
    }
    throw InternalError("an op of no known kind");
  }

  Site site_of(const Op& op, const Value& gradient) {
    const auto view = [&](const Access& access) {
      return Value{&builder_, access.tensor, op.space, access.axes};
    };
    Site site{.output = view(op.output), .gradient = spread(gradient, op.space, op.output.axes)};
    for (const Access& access : op.inputs) site.inputs.push_back(view(access));
    return site;
  }

  void add(TensorId tensor, const Value& gradient) {
    std::optional<Value>& total = totals_[tensor];
    total = total ? *total + gradient : gradient;
  }

  Builder& builder_;
  std::vector<Op> forward_;   ///< A copy, since the graph grows meanwhile.
  std::vector<bool> varies_;  ///< For each tensor, whether it depends on a source.
  std::vector<std::optional<Value>> totals_;
};

}  // namespace

std::vector<std::optional<Value>> gradients(const Value& result, const Value& seed,
                                            std::span<const Value> sources) {
  ensure(seed.shape == result.shape && seed.format() == result.format(),
         "a seed has the shape and format of the result");
  BackwardPass pass(*result.builder, sources);
  pass.run(result, seed);
  std::vector<std::optional<Value>> found;
  for (const Value& source : sources) found.push_back(pass.gradient_of(source.id));
  return found;
}

}  // namespace wafersim::ops
