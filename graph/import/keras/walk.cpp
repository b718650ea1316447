#include "graph/import/keras/walk.h"

#include <fmt/ranges.h>

#include <map>
#include <utility>

#include "base/text.h"
#include "graph/import/keras/connections.h"
#include "graph/limits.h"

namespace wafersim::keras {
namespace {

using Kind = KerasLayer::Kind;

/// The shape of a batch of inputs, which a Sequential may leave to its first layer.
const KerasJson& declared_shape(const KerasLayer& layer) {
  for (const char* key : {"batch_shape", "batch_input_shape", "build_input_shape"}) {
    if (field(layer.config(), key).is_array()) return field(layer.config(), key);
  }
  const KerasJson& built = field(field(*layer.entry, "build_config"), "input_shape");
  return built.is_array() || layer.members.empty() ? built
                                                   : declared_shape(*layer.members[0].layer);
}

std::string type_of_input(const KerasLayer& layer) {
  std::string dtype = text_field(layer.config(), "dtype");
  if (dtype == "string") throw Untranslatable("whose input is text");
  if (dtype == "bool" || dtype == "int64") return dtype;
  return dtype.find("int") == std::string::npos ? "" : "int32";
}

/// The height and width to which a model brings its images before any layer with weights.
std::optional<Shape> size_resized_to(const KerasLayer& model) {
  for (const KerasLayer::Member& member : model.members) {
    const KerasLayer& layer = *member.layer;
    if (layer.is_model()) return size_resized_to(layer);
    if (layer.class_name.starts_with("Conv")) break;
    const KerasJson& height = field(layer.config(), "height");
    const KerasJson& width = field(layer.config(), "width");
    if (height.is_number() && width.is_number()) return Shape{whole_in(height), whole_in(width)};
  }
  return {};
}

/// Only some layers mean the same for samples without axes as for those of one element.
void check_axes(Call& call, const std::vector<Id>& inputs) {
  constexpr std::string_view kIndifferent[] = {"Embedding", "Flatten", "Reshape"};
  if (std::ranges::count(kIndifferent, call.layer.class_name) == 0 &&
      std::ranges::any_of(inputs, [&](Id input) { return call.network[input].lacks_axes; })) {
    throw Untranslatable("of samples that have no axis");
  }
}

class Walker {
 public:
  Walker(Network& network, const Surroundings& around, const ImportOptions& options)
      : network_(network), top_(around), options_(options) {}

  Walked walk(KerasLayer& model) {
    if (!model.is_model()) throw Untranslatable("(a subclassed model, whose layers are its code)");
    image_size_ = size_resized_to(model).value_or(image_size_);
    std::vector<Id> inputs;
    if (model.kind == Kind::sequential) {
      const KerasLayer& first = *model.members.at(0).layer;
      inputs.push_back(add_input(first, declared_shape(first).is_null() ? model : first));
    } else {
      const Connections& wiring = connections_of(model);
      for (const size_t call : wiring.inputs) {
        const KerasLayer& input = *wiring.calls.at(call).layer;
        inputs.push_back(add_input(input, input));
      }
    }
    Surroundings around = top_;
    around.frozen = !model.trainable();
    return {call_model(model, inputs, around), batch_size_};
  }

 private:
  Id add_input(const KerasLayer& layer, const KerasLayer& declarer) {
    const KerasJson& sizes = declared_shape(declarer);
    if (sizes.empty()) throw Untranslatable("that was saved before it was built");
    if (sizes.at(0).is_number()) batch_size_ = whole_in(sizes[0]);
    Network::Node node{.name = layer.kind == Kind::input ? layer.name : "input",
                       .shape = sample_shape(sizes),
                       .is_input = true,
                       .lacks_axes = sizes.size() == 1};
    node.arguments["shape"] = *node.shape;
    if (const auto dtype = type_of_input(layer); !dtype.empty()) node.arguments["dtype"] = dtype;
    if (std::ranges::count(sizes, nullptr) > int{sizes[0].is_null()}) {
      network_.note(fmt::format("the shape {} for an input whose size is open", *node.shape),
                    node.name);
    }
    return network_.add(std::move(node));
  }

  Shape sample_shape(const KerasJson& sizes) const {
    const bool is_image = sizes.size() > 3;
    const int64_t length = options_.sequence_length.value_or(kUsualSequenceLength);
    Shape shape;
    for (size_t axis = 1; axis < sizes.size(); ++axis) {
      const bool is_width = axis > 1 && (sizes[axis - 1].is_null() || axis + 2 == sizes.size());
      const int64_t open = is_image ? image_size_[is_width ? 1 : 0] : length;
      shape.push_back(sizes[axis].is_null() ? open : whole_in(sizes[axis]));
    }
    if (shape.empty()) return {1};
    if (std::ssize(shape) > kMaxSampleAxes || std::ranges::min(shape) < 1 ||
        size_of(shape) > kMaxSampleElements) {
      throw Untranslatable("with an input of the impossible shape " + in_quotes(sizes.dump()));
    }
    return shape;
  }

  const Connections& connections_of(const KerasLayer& model) {
    if (!connections_.contains(&model))
      connections_[&model] = read_connections(model, top_.major_version);
    return connections_.at(&model);
  }

  KerasJson call_model(KerasLayer& model, const std::vector<Id>& inputs, Surroundings around) {
    around.enter(model);
    return model.kind == Kind::sequential ? call_sequential(model, inputs.at(0), around)
                                          : call_functional(model, inputs, around);
  }

  KerasJson call_sequential(KerasLayer& model, Id input, const Surroundings& around) {
    KerasJson x = Call::handle(input);
    for (const KerasLayer::Member& member : model.members) {
      if (member.layer->kind == Kind::input) continue;
      x = call_any(*member.layer, {{"args", KerasJson::array({x})}}, around);
    }
    return x;
  }

  KerasJson call_functional(KerasLayer& model, const std::vector<Id>& inputs,
                            const Surroundings& around) {
    const Connections& wiring = connections_of(model);
    std::vector<std::vector<Id>> results(wiring.calls.size());
    for (size_t i = 0; i < wiring.inputs.size(); ++i) results.at(wiring.inputs[i]) = {inputs.at(i)};
    const auto result_of = [&](Source source) {
      // A layer that has failed gives one result for all of its own.
      const std::vector<Id>& all = results.at(source.call);
      return Call::handle(all.at(all.size() == 1 ? 0 : source.result));
    };
    for (const size_t place : wiring.order) {
      const auto& [layer, given] = wiring.calls[place];
      if (layer->kind == Kind::input) continue;
      if (layer->class_name == "AddLoss") network_.note("what add_loss adds is left out");
      results[place] = Call::tensors_in(call_any(*layer, with_sources(given, result_of), around));
    }
    return with_sources(wiring.outputs, result_of);
  }

  KerasJson call_any(KerasLayer& layer, const KerasJson& given, Surroundings around) {
    if (++calls_ > kMaxLayers) throw Untranslatable(fmt::format("of over {} layers", kMaxLayers));
    Call call(network_, layer, given, around);
    if (!layer.is_model()) {
      KerasJson results;
      for (const Id id : call_layer(call, given)) results.push_back(Call::handle(id));
      return results.size() == 1 ? results.front() : results;
    }
    around.scope = layer.name;
    around.inference |= call.take({"training"}) == false;
    return call_model(layer, call.inputs(), around);
  }

  std::vector<Id> call_layer(Call& call, const KerasJson& given) {
    Network::Node unknown{.name = call.layer.name, .inputs = Call::tensors_in(given)};
    const auto fail = [&](const std::string& how) {
      unknown.failure = call.layer.class_name + (how.empty() ? "" : ' ' + how);
    };
    try {
      check_axes(call, unknown.inputs);
      if (call.layer.kind == Kind::operation) return translate_operation(call);
      const Id y = translate_layer(call);
      if (call.take({"return_attention_scores"}) != true) return {y};
      fail("whose attention scores are used");
      return {y, network_.add(std::move(unknown))};
    } catch (const Untranslatable& reason) {
      fail(reason.what());
    } catch (const KerasJson::exception&) {
      fail("with an argument of an unexpected type");
    } catch (const Network::UnknownShape&) {
      unknown.failure.clear();  // The fault is that of an earlier layer.
    }
    return {network_.add(std::move(unknown))};
  }

  Network& network_;
  const Surroundings& top_;
  const ImportOptions& options_;
  std::map<const KerasLayer*, Connections> connections_;
  std::optional<int64_t> batch_size_;
  Shape image_size_{kUsualImageSize, kUsualImageSize};  ///< Where the file leaves it open.
  int64_t calls_ = 0;
};

}  // namespace

Walked walk_model(KerasLayer& model, Network& network, const Surroundings& around,
                  const ImportOptions& options) {
  return Walker(network, around, options).walk(model);
}

}  // namespace wafersim::keras
