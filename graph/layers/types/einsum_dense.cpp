#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "graph/layers/arguments.h"
#include "graph/layers/layer_type.h"
#include "graph/layers/projection.h"
#include "graph/limits.h"
#include "graph/ops/einsum.h"
#include "graph/ops/ops.h"

namespace wafersim {
namespace {

/// Keras's equation, with a digit for each axis that a leading `...` stands for.
struct Equation {
  Equation(const Setting& setting, size_t input_rank) {
    const auto require = [&](bool sound) {
      if (sound) return;
      setting.refuse("this is no equation for this input and a kernel",
                     "write one like abc,cd->abd or ...c,cd->...d, with the batch first");
    };
    const std::string text = setting.text();
    const size_t comma = text.find(',');
    const size_t arrow = text.find("->");
    require(comma < arrow && arrow != std::string::npos);
    input = text.substr(0, comma);
    kernel = text.substr(comma + 1, arrow - comma - 1);
    output = text.substr(arrow + 2);
    if (input.starts_with("...") && output.starts_with("...")) {
      require(input.size() - 3 <= input_rank);
      elided = input_rank - (input.size() - 3);
      for (std::string* term : {&input, &output}) term->replace(0, 3, "01234567", elided);
    }
    for (const std::string& term : {input, kernel, output}) {
      require(std::ranges::all_of(term, [&](char letter) {
        return std::isalnum(static_cast<unsigned char>(letter)) != 0 &&
               std::ranges::count(term, letter) == 1;
      }));
    }
    const auto within = [](const std::string& term, const std::string& letters) {
      return term.find_first_not_of(letters) == std::string::npos;
    };
    require(input.size() == input_rank && output.size() > 1 && !kernel.empty() &&
            output[0] == input[0] && kernel.find(input[0]) == std::string::npos &&
            within(kernel, input + output) && within(output, input + kernel));
  }

  std::string input;
  std::string kernel;
  std::string output;
  size_t elided = 0;
};

/// The size of each letter but the batch's. `output_shape` gives the last axes of the output.
std::map<char, int64_t> extents_of(const Equation& equation, const Shape& input,
                                   const Setting& output_shape) {
  std::map<char, int64_t> extents;
  for (size_t axis = 0; axis < input.size(); ++axis)
    extents[equation.input[axis + 1]] = input[axis];
  const auto sizes = output_shape.is_list() ? output_shape.items() : std::vector{output_shape};
  const std::string letters = equation.output.substr(std::max<size_t>(equation.elided, 1));
  bool fits = sizes.size() == letters.size();
  for (size_t i = 0; fits && i < sizes.size(); ++i) {
    const int64_t size = sizes[i].is_null() ? -1 : sizes[i].integer(-1, kMaxUnits);
    fits = size < 1 ? extents.contains(letters[i])
                    : extents.try_emplace(letters[i], size).first->second == size;
  }
  if (!fits) {
    output_shape.refuse(fmt::format("this does not fit the equation and an input of {}", input),
                        "give a size for each letter of the output but the batch's");
  }
  refuse_above(kMaxAxes - 1, static_cast<double>(extents.size()), "axes", output_shape);
  return extents;
}

/// As in Keras 3, the axes that the output has make the fan-out, and the others the fan-in.
LayerWeight read_einsum_kernel(Section& arguments, const Equation& equation, const Shape& shape) {
  Shape fans{1, 1};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    fans[equation.output.find(equation.kernel[axis]) == std::string::npos ? 0 : 1] *= shape[axis];
  }
  LayerWeight kernel = read_weight(arguments, {"kernel", shape, glorot_uniform(fans)});
  kernel.initializer = read_weight(arguments, {"kernel", fans, kernel.initializer}).initializer;
  return kernel;
}

/// From the first of its axes to the output's last, as in Keras.
Shape bias_shape(const Setting& axes, const Equation& equation, const Shape& output) {
  const std::string letters = axes.text();
  const std::string of_sample = equation.output.substr(1);
  if (letters.empty() || letters.find_first_not_of(of_sample) != std::string::npos) {
    axes.refuse("these are not axes of the output", "give letters from the right of the equation");
  }
  Shape shape;
  for (size_t axis = of_sample.find_first_of(letters); axis < output.size(); ++axis) {
    shape.push_back(letters.find(of_sample[axis]) == std::string::npos ? 1 : output[axis]);
  }
  return shape;
}

Layer read_einsum_dense(Section& arguments, const Shape& input) {
  const Equation equation(arguments.require("equation"), input.size() + 1);
  const auto extents = extents_of(equation, input, arguments.require("output_shape"));
  const auto shape_of = [&](const std::string& letters) {
    Shape shape;
    for (const char letter : letters) shape.push_back(extents.at(letter));
    return shape;
  };
  const Shape kernel = shape_of(equation.kernel);
  refuse_above(kMaxWeightElements, size_of(kernel), "elements in a weight", arguments.setting());
  Layer layer{.output_shape = shape_of(equation.output.substr(1)),
              .weights = {read_einsum_kernel(arguments, equation, kernel)}};
  const auto axes = arguments.find("bias_axes");
  const LayerWeight bias = read_weight(
      arguments, {"bias", axes ? bias_shape(*axes, equation, layer.output_shape) : Shape{1}});
  if (axes) layer.weights.push_back(bias);
  Shape space;
  for (const auto& entry : extents) space.push_back(entry.second);
  add_multiply_adds(layer, space);

  const Activation activation = read_optional_activation(arguments);
  const auto text = fmt::format("{},{}->{}", equation.input, equation.kernel, equation.output);
  layer.apply = [=](const LayerCall& call) {
    ops::Value sum = einsum(text, call.input(), call.weights[0]);
    if (call.weights.size() > 1) sum = sum + call.weights[1];
    return activation ? activation(sum, call.policy) : LayerOutput{sum};
  };
  return layer;
}

}  // namespace

std::vector<LayerType> einsum_dense_layers() {
  return {{"einsum_dense",
           unary<read_einsum_dense>,
           {"EinsumDense", R"({"equation": null, "output_shape": null, "bias_axes": null})"}}};
}

}  // namespace wafersim
