#include "graph/ops/cross_entropy.h"

#include <fmt/ranges.h>

#include <limits>

#include "graph/layers/arguments.h"
#include "graph/layers/layer_type.h"
#include "graph/limits.h"
#include "graph/ops/lookup.h"
#include "graph/ops/ops.h"

namespace wafersim {
namespace {

/// An ignored label gives 0, and any other that is no class a NaN, so that it cannot pass unseen.
ops::Value where_labelled(const ops::Value& terms, const ops::Value& labels, int64_t classes,
                          std::optional<int64_t> ignored) {
  const ops::Value is_class = less(-1, labels) * less(labels, static_cast<double>(classes));
  const ops::Value checked = select(is_class, terms, std::numeric_limits<double>::quiet_NaN());
  return ignored ? select(equal(labels, static_cast<double>(*ignored)), 0, checked) : checked;
}

Layer read_cross_entropy(Section& arguments, const std::vector<Shape>& inputs) {
  require_input_count(arguments, inputs, 2, 2);
  const int64_t classes = inputs[0].back();
  const Shape places(inputs[0].begin(), inputs[0].end() - 1);
  if (inputs[1] != places &&
      (inputs[1].back() != 1 || Shape(inputs[1].begin(), inputs[1].end() - 1) != places)) {
    refuse_at(arguments, "inputs",
              fmt::format("labels of shape {} do not fit scores of shape {}", inputs[1], inputs[0]),
              "give one class number for each row of scores");
  }
  refuse_above(kMaxUnits, classes, "classes", arguments.setting());
  const bool from_logits = arguments.boolean("from_logits", true);
  const auto given = arguments.find("ignore_class");
  const auto ignored = given ? std::optional(given->integer(-kMaxUnits, kMaxUnits)) : std::nullopt;

  const auto apply = [=](const LayerCall& call) {
    const ops::Value& scores = call.input();
    const ops::Value labels = reshape(cast(call.inputs[1], kFloat32), call.batch_of(places));
    const ops::Value terms = from_logits
                                 ? softmax_cross_entropy(scores, labels, call.policy.master)
                                 : -cast(gather(scores, labels, labels.rank()), call.policy.master);
    return LayerOutput{
        reshape(where_labelled(terms, labels, classes, ignored), call.inputs[1].shape)};
  };
  return {.output_shape = inputs[1],
          .ids = {{1, ignored ? std::nullopt : std::optional(classes)}},
          .apply = apply};
}

}  // namespace

std::vector<LayerType> cross_entropy_layers() { return {{"cross_entropy", read_cross_entropy}}; }

}  // namespace wafersim
