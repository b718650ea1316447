#include "graph/model.h"

#include <fmt/core.h>

#include <map>
#include <set>

#include "graph/layers/layer_types.h"
#include "graph/limits.h"

namespace wafersim {
namespace {

/// By this name the first layer may list the model's input among its `inputs`.
constexpr std::string_view kInputName = "input";
constexpr std::string_view kInputTypes[] = {"float32"};

void refuse_above(int64_t limit, double count, std::string_view what, const Setting& where) {
  if (count <= static_cast<double>(limit)) return;
  where.refuse(fmt::format("{:.0f} {} are more than the limit of {}", count, what, limit),
               "make the model smaller");
}

Shape read_input_shape(const Setting& setting) {
  Section input(setting);
  const Setting given = input.require("shape");
  if (const auto dtype = input.find("dtype")) dtype->choice(kInputTypes);
  input.finish();

  const std::vector<Setting> axes = given.items();
  if (axes.empty()) given.refuse("a sample has no axes", "write [1] for a single number");
  refuse_above(kMaxSampleAxes, axes.size(), "axes", given);
  Shape shape;
  double elements = 1;
  for (const Setting& axis : axes) {
    if (axis.is_null())
      axis.refuse("an axis has no size", "give one sample's shape, without the batch");
    shape.push_back(axis.integer(1, kMaxSampleElements));
    elements *= shape.back();
  }
  refuse_above(kMaxSampleElements, elements, "elements in a sample", given);
  return shape;
}

/// Gives each layer a name of its own, by default as Keras does: dense, dense_1, dense_2.
class LayerNames {
 public:
  explicit LayerNames(const std::vector<Setting>& layers) {
    for (const Setting& layer : layers) {
      if (const auto name = Section(layer).find("name")) reserve(*name);
    }
  }

  std::string next_default(std::string_view stem) {
    for (int& count = counts_[stem];; ++count) {
      const std::string name = count == 0 ? std::string(stem) : fmt::format("{}_{}", stem, count);
      if (taken_.insert(name).second) return name;
    }
  }

 private:
  void reserve(const Setting& setting) {
    // A name is a group in HDF5 files and a part of dotted keys.
    const std::string name = setting.text();
    if (name.empty() || name.find_first_of("/.") != std::string::npos) {
      setting.refuse(fmt::format("'{}' cannot name a layer", name), "use a name without / or .");
    }
    if (!taken_.insert(name).second) {
      setting.refuse(fmt::format("the name '{}' is taken", name),
                     fmt::format("give each layer its own name, other than '{}' and '{}'",
                                 kInputName, kLossLayer));
    }
  }

  std::set<std::string> taken_{std::string(kInputName), std::string(kLossLayer)};
  std::map<std::string_view, int> counts_;
};

/// Every type of layer takes one input, so a branch could never join the others again.
void check_inputs(const Setting& inputs, std::string_view previous) {
  const std::vector<Setting> names = inputs.items();
  const std::string fix = fmt::format("write inputs: [{}], or leave it out", previous);
  if (names.size() != 1) {
    inputs.refuse(fmt::format("this layer takes one input, not {}", names.size()), fix);
  }
  if (names[0].text() != previous) {
    inputs.refuse(
        fmt::format("this layer reads '{}', so nothing would read '{}'", names[0].text(), previous),
        fix);
  }
}

void check_size(const Layer& layer, const Setting& where) {
  refuse_above(kMaxSampleElements, element_count(layer.output_shape), "outputs for a sample",
               where);
  refuse_above(kMaxLayerFlopsPerSample, layer.flops_per_sample, "flops for a sample", where);
  for (const LayerWeight& weight : layer.weights) {
    refuse_above(kMaxWeightElements, element_count(weight.shape), "elements in a weight", where);
  }
}

std::vector<Layer> read_layers(const Setting& list, const Shape& input_shape) {
  const std::vector<Setting> settings = list.items();
  if (settings.empty()) list.refuse("the model has no layers", "add one: {type: dense, units: 10}");
  refuse_above(kMaxLayers, settings.size(), "layers", list);

  LayerNames names(settings);
  std::vector<Layer> layers;
  for (const Setting& setting : settings) {
    Section arguments(setting);
    const LayerType type = read_layer_type(arguments.require("type"));
    Layer layer = type.read(arguments, layers.empty() ? input_shape : layers.back().output_shape);
    const auto name = arguments.find("name");
    layer.name = name ? name->text() : names.next_default(type.keras_name);
    layer.trainable = arguments.boolean("trainable", true);
    if (const auto inputs = arguments.find("inputs")) {
      check_inputs(*inputs, layers.empty() ? kInputName : layers.back().name);
    }
    arguments.finish();
    check_size(layer, setting);
    layers.push_back(std::move(layer));
  }
  return layers;
}

}  // namespace

int64_t Model::parameters() const {
  int64_t count = 0;
  for (const Layer& layer : layers) count += layer.parameters();
  return count;
}

int64_t Model::flops_per_sample() const {
  int64_t count = 0;
  for (const Layer& layer : layers) count += layer.flops_per_sample;
  return count;
}

Model read_model(const Setting& setting) {
  Section section(setting);
  Model model{setting.origin(), read_input_shape(section.require("input"))};
  model.layers = read_layers(section.require("layers"), model.input_shape);
  if (const auto loss = section.find("loss")) model.loss = read_loss(*loss, model.output_shape());
  if (const auto weights = section.find("weights")) model.weights_file = weights->path();
  section.finish();
  return model;
}

}  // namespace wafersim
