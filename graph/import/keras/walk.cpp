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

constexpr int64_t kUsualLength = 128;
constexpr int64_t kUsualSide = 224;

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

class Walker {
 public:
  Walker(Network& network, const Surroundings& around, const ImportOptions& options)
      : network_(network), top_(around), options_(options) {}

  Walked walk(KerasLayer& model) {
    if (!model.is_model()) throw Untranslatable("(a subclassed model, whose layers are its code)");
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
    if (sizes.size() < 2) {
      throw Untranslatable(sizes.empty() ? "that was saved before it was built"
                                         : "whose samples have no axis");
    }
    if (sizes.at(0).is_number()) batch_size_ = sizes[0];
    Network::Node node{.name = layer.kind == Kind::input ? layer.name : "input",
                       .shape = sample_shape(sizes),
                       .is_input = true};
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
    const int64_t open = is_image ? kUsualSide : options_.sequence_length.value_or(kUsualLength);
    Shape shape;
    for (size_t axis = 1; axis < sizes.size(); ++axis) {
      shape.push_back(sizes[axis].is_null() ? open : sizes[axis].get<int64_t>());
    }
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
      // A layer gives one result, unless it has failed.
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
    if (!layer.is_model()) return Call::handle(call_layer(call, given));
    around.scope = layer.name;
    around.inference |= call.take({"training"}) == false;
    return call_model(layer, call.inputs(), around);
  }

  Id call_layer(Call& call, const KerasJson& given) {
    Network::Node unknown{.name = call.layer.name, .inputs = Call::tensors_in(given)};
    const auto fail = [&](const std::string& how) {
      unknown.failure = call.layer.class_name + (how.empty() ? "" : ' ' + how);
    };
    try {
      return call.layer.kind == Kind::operation ? translate_operation(call) : translate_layer(call);
    } catch (const Untranslatable& reason) {
      fail(reason.what());
    } catch (const KerasJson::exception&) {
      fail("with an argument of an unexpected type");
    } catch (const Network::UnknownShape&) {  // NOLINT(bugprone-empty-catch)
      // The fault is that of an earlier layer.
    }
    return network_.add(std::move(unknown));
  }

  Network& network_;
  const Surroundings& top_;
  const ImportOptions& options_;
  std::map<const KerasLayer*, Connections> connections_;
  std::optional<int64_t> batch_size_;
  int64_t calls_ = 0;
};

}  // namespace

Walked walk_model(KerasLayer& model, Network& network, const Surroundings& around,
                  const ImportOptions& options) {
  return Walker(network, around, options).walk(model);
}

}  // namespace wafersim::keras
