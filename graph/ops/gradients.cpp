#include "graph/ops/gradients.h"

#include <algorithm>
#include <numbers>
#include <unordered_map>

#include "base/error.h"
#include "graph/ops/lookup.h"
#include "graph/ops/ops.h"
#include "graph/ops/view_gradients.h"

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
    add(result.id, onto_tensor(seed, result));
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
      for (const Value& source : custom->sources) edges.push_back({edges.size(), source.id});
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
      std::vector<Value>& found = from_rules_[op.output.tensor];
      if (found.empty()) found = custom->rule(gradient);
      return onto_tensor(found.at(input), custom->sources[input]);
    }
    const Value view = view_of(op, op.inputs[input]);
    const Format format = view.format();
    const auto through_product = [&] {
      const Site site = site_of(op, stored(cast(gradient, format)));
      return input == 0 ? products_onto_tensor(site.gradient, site.inputs[1], view)
                        : products_onto_tensor(site.inputs[0], site.gradient, view);
    };
    switch (op.kind) {
      case Op::Kind::contract: return through_product();
      case Op::Kind::elementwise:
        // The products for a factor that repeats are summed as they are made, and never stored.
        if (op.function == Function::multiply && view.axes.size() < op.space.size()) {
          return through_product();
        }
        return onto_tensor(through_function(op.function, site_of(op, gradient), input), view);
      case Op::Kind::reduce: {
        const Site site = site_of(op, cast(gradient, format));
        if (op.combine == Combine::sum) return onto_tensor(site.gradient, view);
        return onto_tensor(through_maximum(view, site.output, site.gradient, op.output.axes), view);
      }
      case Op::Kind::reshape:
        return reshape(gradient, builder_.value_of(op.inputs[input].tensor).shape);
      case Op::Kind::lookup: {
        const Site site = site_of(op, stored(gradient));
        return lookup(site.inputs[0], site.gradient, op.parameter, view.axes);
      }
    }
    throw InternalError("an op of no known kind");
  }

  Value view_of(const Op& op, const Access& access) {
    return {&builder_, access.tensor, op.space, access.axes, access.windows};
  }

  Site site_of(const Op& op, const Value& gradient) {
    Site site{.output = view_of(op, op.output),
              .gradient = spread(gradient, op.space, op.output.axes)};
    for (const Access& access : op.inputs) site.inputs.push_back(view_of(op, access));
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
  std::unordered_map<TensorId, std::vector<Value>> from_rules_;  ///< So that each rule runs once.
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

Value through_softmax(const Value& y, const Value& gradient, int axis, Format master) {
  std::vector<int> kept = all_axes(y.shape);
  kept.erase(kept.begin() + y.from_start(axis));
  const Value g = stored(gradient);
  const Value mean = spread(contract(g, y, kept, master), y.shape, kept);
  const Value excess = cast(g, master) - mean;
  return cast(cast(y, master) * excess, y.format());
}

}  // namespace wafersim::ops
