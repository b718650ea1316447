#include "graph/import/keras/compilation.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "graph/import/keras/objects.h"
#include "graph/import/tree_setting.h"
#include "graph/model/loss.h"
#include "graph/optimizers/optimizer.h"

namespace wafersim::keras {
namespace {

/// One for all outputs, a list in their order, or a map by their names.
const KerasJson& for_output(const KerasJson& given, const Output& output, size_t place) {
  if (given.is_array()) return given.at(place);
  if (!given.is_object() || given.contains("class_name")) return given;
  const auto name =
      std::ranges::find_if(output.names, [&](auto& key) { return given.contains(key); });
  return field(given, name == output.names.end() ? "" : *name);
}

/// Throws an InputError if it has no counterpart.
Tree translate_loss(const KerasJson& loss, const Network::Node& output) {
  std::string name = snake_case(name_of_object(loss));
  if (name == "mse") name = "mean_squared_error";
  if (name == "mae") name = "mean_absolute_error";
  if (name == "bce") name = "binary_crossentropy";
  KerasJson config = field(loss, "config");
  if (field(config, "reduction") == "auto" || field(config, "reduction") == "mean") {
    config.erase("reduction");
  }
  // Keras takes the logits from before a sigmoid or a softmax, whatever it is told.
  const std::string last = output.arguments.value("activation", "");
  if (config.is_object() && (last == "sigmoid" || last == "softmax") &&
      name == "binary_crossentropy") {
    config.erase("from_logits");
  }
  Tree translated =
      typed(name, config,
            R"({"name": null, "fn": null, "dtype": null, "from_logits": false, "axis": -1,
                              "label_smoothing": 0, "reduction": "sum_over_batch_size"})");
  read_loss(setting_of(translated, {}), output.shape.value());
  return translated;
}

void note_left_out(std::string_view what, const KerasJson& object, const InputError& error,
                   Network& network) {
  network.note(
      fmt::format("that the file's {} {} is left out, since it or a setting of it has no "
                  "counterpart: {}",
                  what, in_quotes(name_of_object(object)), error.problem()));
}

/// An item of `model.outputs` for each output. If one loss has no counterpart, none is kept.
Tree translate_outputs(const KerasJson& compiled, const std::vector<Output>& outputs,
                       Network& network) {
  Tree items = Tree::array();
  for (const Output& output : outputs) {
    Tree item{{"layer", network[output.node].name}};
    const KerasJson& loss = for_output(field(compiled, "loss"), output, items.size());
    const KerasJson& weight = for_output(field(compiled, "loss_weights"), output, items.size());
    try {
      if (!loss.is_null()) item["loss"] = translate_loss(loss, network[output.node]);
    } catch (const InputError& error) {
      note_left_out("loss", loss, error, network);
      return translate_outputs({}, outputs, network);
    }
    if (!loss.is_null() && !weight.is_null() && weight != 1) item["loss_weight"] = tidied(weight);
    items.push_back(item);
  }
  return items;
}

Tree translate_rate(const KerasJson& config, const std::string& optimizer) {
  const KerasJson& rate = field(config, config.contains("lr") ? "lr" : "learning_rate");
  if (rate.is_object()) {
    return typed(snake_case(name_of_object(rate)), field(rate, "config"),
                 R"({"name": null, "staircase": false, "cycle": false, "warmup_steps": 0})");
  }
  const KerasJson& decay = field(config, "decay");
  if (decay.is_null() || decay == 0 || optimizer == "nadam") return tidied(rate);
  return {{"type", "inverse_time_decay"},
          {"initial_learning_rate", tidied(rate)},
          {"decay_steps", 1},
          {"decay_rate", tidied(decay)}};
}

/// The optimizers before Keras 2.11 have a `decay`, and some of them other formulas.
void follow_old_keras(const KerasJson& config, Tree& optimizer) {
  const KerasJson& decay = field(config, config.contains("decay") ? "decay" : "schedule_decay");
  if (decay.is_null()) return;
  const std::string type = optimizer["type"];
  if (type == "nadam") optimizer["momentum_decay"] = tidied(decay);
  if (type == "adagrad") optimizer.emplace("initial_accumulator_value", 0);
  if (type == "adagrad" || (type == "rmsprop" && !optimizer.contains("momentum"))) {
    optimizer["convention"] = "pytorch";
  }
}

/// Throws an InputError if it has no counterpart.
Tree translate_optimizer(const KerasJson& optimizer) {
  std::string name = lower_case(name_of_object(optimizer));
  if (name.starts_with("custom>")) name.erase(0, name.find('>') + 1);  // As Keras 2.11 has its own.
  const KerasJson& config = field(optimizer, "config");
  const Tree rest = typed(name, config,
                          R"({"name": null, "lr": null, "learning_rate": null, "decay": null,
      "jit_compile": null, "is_legacy_optimizer": null, "loss_scale_factor": null, "use_ema": false,
      "ema_momentum": null, "ema_overwrite_frequency": null, "momentum": 0, "nesterov": false,
      "beta_1": 0.9, "beta_2": 0.999, "epsilon": 1e-7, "amsgrad": false, "schedule_decay": null,
      "centered": false})");
  Tree translated{{"type", name}};
  if (const Tree rate = translate_rate(config, name); !rate.is_null())
    translated["learning_rate"] = rate;
  if (rest.is_object()) translated.update(rest);
  if (name == "rmsprop" && translated.value("rho", Tree()) == 0.9) translated.erase("rho");
  follow_old_keras(config, translated);
  read_optimizer(setting_of(translated, {}));
  return translated;
}

void write_optimizer(const KerasJson& given, Network& network, Tree& workload) {
  const KerasJson& config = field(given, "config");
  const KerasJson& inner =
      field(config, config.contains("optimizer") ? "optimizer" : "inner_optimizer");
  Tree& precision = workload["precision"];
  if (field(config, "dynamic") == false) {
    precision["loss_scale"] = tidied(field(config, "initial_scale"));
  } else if (field(config, "loss_scale_factor").is_number()) {
    precision["loss_scale"] = tidied(field(config, "loss_scale_factor"));
  } else if (!inner.is_null() || precision["policy"] == "mixed_float16") {
    precision["loss_scale"] = "dynamic";  // `compile` wraps the optimizer by itself.
    network.note("the chip's rule for the dynamic loss scale");
  }

  const KerasJson& optimizer = inner.is_null() ? given : inner;
  try {
    const Tree translated = translate_optimizer(optimizer);
    workload["optimizer"] = translated;
    network.note("an optimizer that starts afresh");
  } catch (const InputError& error) {
    workload["run"]["mode"] = "predict";
    note_left_out("optimizer", optimizer, error, network);
  }
}

}  // namespace

void write_compilation(const KerasJson& compiled, const std::vector<Output>& outputs,
                       Network& network, Tree& workload) {
  const Tree items = translate_outputs(compiled, outputs, network);
  const bool has_loss =
      std::ranges::any_of(items, [](auto& item) { return item.contains("loss"); });
  Tree& model = workload["model"];
  if (items.size() == 1 && network.is_last(outputs[0].node) && !items[0].contains("loss_weight")) {
    if (has_loss) model["loss"] = items[0]["loss"];
  } else {
    for (const Tree& item : items)
      model["outputs"].push_back(item.size() == 1 ? item["layer"] : item);
  }
  if (!has_loss) return;

  if (std::ranges::any_of(outputs, [&](auto& each) { return !network[each.node].masks.empty(); })) {
    network.note("a loss that also counts the places that mask_zero hides");
  }
  const KerasJson& optimizer =
      field(compiled, compiled.contains("optimizer") ? "optimizer" : "optimizer_config");
  if (!optimizer.is_null()) write_optimizer(optimizer, network, workload);
}

}  // namespace wafersim::keras
