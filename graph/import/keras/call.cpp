#include "graph/import/keras/call.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "graph/import/translation.h"

namespace wafersim::keras {
namespace {

/// These change nothing that a layer computes. `mask` is what Keras 3 passes on by itself.
constexpr std::string_view kHarmless[] = {
    "name",        "trainable",   "dtype",    "batch_shape", "batch_input_shape",
    "input_shape", "input_dtype", "autocast", "mask",        "training"};

bool is_off(const KerasJson& value) { return value.is_null() || value == false; }

}  // namespace

Call::Call(Network& into, KerasLayer& called, KerasJson given, Surroundings surroundings)
    : network(into),
      layer(called),
      around(std::move(surroundings)),
      given_(std::move(given)),
      taken_(std::begin(kHarmless), std::end(kHarmless)) {}

std::vector<Id> Call::tensors_in(const KerasJson& value) {
  if (is_tensor(value)) return {static_cast<Id>(whole_in(value.at("node")))};
  std::vector<Id> all;
  if (!value.is_structured()) return all;
  for (const KerasJson& item : value) std::ranges::copy(tensors_in(item), std::back_inserter(all));
  return all;
}

const KerasJson& Call::take(Names names) {
  taken_.insert(names.begin(), names.end());
  for (const KerasJson* map : {&field(given_, "kwargs"), &layer.config()}) {
    for (const std::string_view name : names) {
      if (!field(*map, name).is_null()) return field(*map, name);
    }
  }
  static const KerasJson absent;
  return absent;
}

const KerasJson& Call::take(size_t place, Names names) {
  places_taken_ = std::max(places_taken_, place + 1);
  const KerasJson& named = take(names);
  const KerasJson& args = field(given_, "args");
  return place < args.size() ? args.at(place) : named;
}

std::vector<std::string> Call::untaken() const {
  std::vector<std::string> keys;
  for (const auto& [key, value] : layer.config().items()) {
    if (!taken_.contains(key) && !is_off(value)) keys.push_back(key);
  }
  return keys;
}

void Call::finish() const {
  std::vector<std::string> left = untaken();
  for (const auto& [key, value] : field(given_, "kwargs").items()) {
    if (!taken_.contains(key) && !is_off(value)) left.push_back(key);
  }
  const KerasJson& args = field(given_, "args");
  for (size_t place = places_taken_; place < args.size(); ++place) {
    if (!is_off(args.at(place))) left.push_back(fmt::format("argument {}", place + 1));
  }
  if (!left.empty()) throw Untranslatable(fmt::format("with {}", fmt::join(left, " and ")));
}

std::vector<Id> Call::inputs() { return tensors_in(take(0, {"inputs", "x", "data"})); }

Id Call::input() {
  const std::vector<Id> all = inputs();
  if (all.size() != 1) throw Untranslatable(fmt::format("of {} tensors", all.size()));
  return all.front();
}

bool Call::in_inference() {
  const KerasJson& training = take({"training"});
  if (training == true) throw Untranslatable("that is always in training");
  return around.inference || training == false;
}

Call Call::nested(KerasLayer& other, Id input) const {
  Surroundings within = around;
  within.enter(layer);
  return {network, other, {{"args", {handle(input)}}}, within};
}

Id Call::emit(Tree arguments, std::vector<Id> inputs) {
  Network::Node node = node_of(std::move(arguments), std::move(inputs));
  node.holder = &layer;
  const Id id = network.add(std::move(node));
  const bool frozen = around.frozen || !layer.trainable();
  if (frozen && network[id].holder != nullptr) network[id].arguments["trainable"] = false;
  return id;
}

Id Call::emit_part(std::string_view part, Tree arguments, std::vector<Id> inputs) {
  Network::Node node = node_of(std::move(arguments), std::move(inputs));
  node.name += fmt::format("_{}", part);
  return network.add(std::move(node));
}

Network::Node Call::node_of(Tree arguments, std::vector<Id> inputs) {
  Network::Node node{.name = layer.name,
                     .scope = around.scope,
                     .arguments = std::move(arguments),
                     .inputs = std::move(inputs)};
  node.policy = policy(node.inputs);
  return node;
}

std::string Call::policy(const std::vector<Id>& inputs) {
  // An operation works in the widest format that it is given.
  if (layer.kind == KerasLayer::Kind::operation) {
    const auto is_wide = [&](Id input) { return network[input].policy == "float32"; };
    if (std::ranges::any_of(inputs, is_wide)) return "float32";
    return inputs.empty() ? "" : network[inputs.front()].policy;
  }
  const KerasJson& dtype = field(layer.config(), "dtype");
  std::string name =
      dtype.is_string() ? dtype.get<std::string>() : text_field(field(dtype, "config"), "name");
  // Early Keras gives the type of a layer's input here.
  if (dtype.is_null() || name == "int32" || name == "int64" || name == "uint8") return {};
  if (name == "float64") {
    note("float32 in place of float64");
    return "float32";
  }
  if (std::ranges::count(kKerasPolicies, name) > 0) return name;
  throw Untranslatable("with the policy " +
                       in_quotes(name.empty() ? text_field(dtype, "class_name") : name));
}

}  // namespace wafersim::keras
