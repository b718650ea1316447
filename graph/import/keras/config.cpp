#include "graph/import/keras/config.h"

#include <stdexcept>

#include "base/error.h"
#include "base/text.h"
#include "graph/import/keras/compilation.h"
#include "graph/import/keras/walk.h"

namespace wafersim::keras {
namespace {

constexpr std::string_view kUnsupportedFix =
    "build the model from layers that docs/importing.md lists, or export it to ONNX; no code that "
    "a file holds is ever run";

/// The names of the layers that give the model's outputs, in order.
void list_output_layers(const KerasJson& nest, std::vector<std::string>& names) {
  if (nest.is_array() && !nest.empty() && nest[0].is_string()) return names.push_back(nest[0]);
  if (!nest.is_structured()) return;
  for (const KerasJson& item : nest) list_output_layers(item, names);
}

std::vector<Output> outputs_of(const KerasLayer& model, const KerasJson& handles,
                               Network& network) {
  std::vector<Output> outputs;
  for (const Id node : Call::tensors_in(handles)) outputs.push_back({node});
  if (outputs.empty()) throw Untranslatable("without outputs");
  std::vector<std::string> names;
  list_output_layers(field(model.config(), "output_layers"), names);
  if (model.kind == KerasLayer::Kind::sequential) names = {model.members.back().layer->name};

  for (size_t i = 0; i < outputs.size(); ++i) {
    if (handles.is_object() && handles.size() == outputs.size()) {
      outputs[i].names.push_back(std::next(handles.begin(), std::ptrdiff_t(i)).key());
    }
    if (i < names.size()) outputs[i].names.push_back(names[i]);
    Id& node = outputs[i].node;
    if (!network[node].is_input) continue;
    node = network.add({.name = "output", .arguments = {{"type", "identity"}}, .inputs = {node}});
  }
  return outputs;
}

Translation translate_model(KerasLayer& model, const Config& config, const ImportOptions& options) {
  Network network;
  const Surroundings around{config.major_version, config.find_weights != nullptr};
  const Walked walked = walk_model(model, network, around, options);
  const std::vector<Output> outputs = outputs_of(model, walked.outputs, network);
  std::vector<Id> ends;
  for (const Output& output : outputs) ends.push_back(output.node);
  Unsupported unsupported;
  network.finish(ends, unsupported);
  unsupported.refuse_any(config.source, kUnsupportedFix);

  Translation translation;
  network.write(translation.workload);
  write_compilation(config.compiled, outputs, network, translation.workload);
  if (walked.batch_size) translation.workload["data"]["batch_size"] = *walked.batch_size;
  if (around.has_weights) translation.weights = network.with_constants(config.find_weights(model));
  translation.assumptions = network.notes();
  return translation;
}

[[noreturn]] void refuse_malformed(const Config& config) {
  throw InputError({config.source}, "its config is not a model as Keras 2 or 3 writes one",
                   "load the model in Keras, and save it again");
}

}  // namespace

Translation translate_config(const Config& config, const ImportOptions& options) {
  try {
    return translate_model(*read_hierarchy(config.model, config.major_version), config, options);
  } catch (const Untranslatable& reason) {
    throw InputError({config.source},
                     "wafersim cannot translate a " +
                         in_quotes(text_field(config.model, "class_name")) + ' ' + reason.what(),
                     kUnsupportedFix);
  } catch (const KerasJson::exception&) {
    refuse_malformed(config);
  } catch (const std::out_of_range&) {
    refuse_malformed(config);
  }
}

}  // namespace wafersim::keras
