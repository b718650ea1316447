#include "graph/layers/operands.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "graph/layers/arguments.h"
#include "graph/limits.h"
#include "graph/ops/composed.h"

namespace wafersim {
namespace {

bool is_fit_name(const std::string& name) {
  constexpr std::string_view kAllowed = "abcdefghijklmnopqrstuvwxyz0123456789_";
  return name.size() > 1 && name.find_first_not_of(kAllowed) == std::string::npos;
}

}  // namespace

Shape read_tensor_shape(const Setting& setting) {
  Shape shape;
  for (const Setting& axis : setting.items()) shape.push_back(axis.integer(1, kMaxSampleElements));
  if (shape.empty()) setting.refuse("a tensor has no axes", "write [1] for a single number");
  refuse_above(kMaxSampleAxes, shape.size(), "axes", setting);
  refuse_above(kMaxWeightElements, size_of(shape), "elements in a weight", setting);
  return shape;
}

std::vector<LayerWeight> read_own_tensors(Section& arguments) {
  using Use = LayerWeight::Use;
  std::vector<LayerWeight> own;
  for (const auto& [key, use] : {std::pair{"weights", Use::cast}, {"constants", Use::fixed}}) {
    const auto given = arguments.find(key);
    if (!given) continue;
    for (const auto& [name, shape] : given->entries()) {
      if (!is_fit_name(name) || std::ranges::count(own, name, &LayerWeight::name) > 0) {
        shape.refuse(fmt::format("'{}' cannot name a tensor here", name),
                     "give each its own name, of two or more small letters, digits or _");
      }
      LayerWeight weight{.name = name, .shape = read_tensor_shape(shape), .use = use};
      if (weight.is_kernel()) weight.initializer = glorot_uniform(weight.shape);
      own.push_back(read_weight(arguments, weight));
    }
  }
  return own;
}

std::vector<Shape> operand_shapes(std::vector<Shape> inputs, const std::vector<LayerWeight>& own) {
  for (const LayerWeight& weight : own) inputs.push_back(weight.shape);
  return inputs;
}

std::vector<ops::Value> operands_of(const LayerCall& call) {
  std::vector<ops::Value> operands = call.inputs;
  operands.insert(operands.end(), call.weights.begin(), call.weights.end());
  return operands;
}

ops::Value as_output(const ops::Value& x, const LayerCall& call, Shape sample, bool once) {
  if (!once) return for_each_sample(x, call.batch_of(sample));
  sample.insert(sample.begin(), 1);
  const std::vector<int> axes = all_axes(sample);
  return spread(x, sample, {axes.end() - x.rank(), axes.end()});
}

Shape broadcast_shape(Section& arguments, const std::vector<Shape>& shapes) {
  Shape common(std::ranges::max(shapes, {}, &Shape::size).size(), 1);
  for (const Shape& shape : shapes) {
    auto extent = common.end() - std::ssize(shape);
    for (const int64_t given : shape) {
      if (*extent == 1) *extent = given;
      if (given == *extent++ || given == 1) continue;
      refuse_at(arguments, "inputs",
                fmt::format("the shapes {} do not match", fmt::join(shapes, " and ")),
                "bring them to one shape first, as with a dense or conv2d layer");
    }
  }
  return common;
}

ops::Value broadcast_samples(const ops::Value& x, Shape shape) {
  shape.insert(shape.begin(), x.shape[0]);
  std::vector<int> axes(x.rank());
  std::iota(axes.begin() + 1, axes.end(), std::ssize(shape) - x.rank() + 1);
  return spread(x, shape, axes);
}

}  // namespace wafersim
