#include "graph/import/model_zoo/optimizer.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "graph/limits.h"
#include "graph/optimizers/schedule.h"

namespace wafersim {
namespace {

void read_adam(ConfigKeys& arguments, bool tensorflow, Tree& optimizer) {
  double first = arguments.number("beta1", 0.9);
  double second = arguments.number("beta2", 0.999);
  if (const auto betas = arguments.find("betas")) {
    const std::vector<Setting> both = betas->items();
    if (both.size() != 2) betas->refuse("Adam has two betas", "give both, such as [0.9, 0.95]");
    first = both[0].number(0, 1);
    second = both[1].number(0, 1);
  }
  set_unless(optimizer, "beta_1", first, 0.9);
  set_unless(optimizer, "beta_2", second, 0.999);
  optimizer["epsilon"] = arguments.number({"eps", "epsilon"}, tensorflow ? 1e-5 : 1e-6);
  set_unless(optimizer, "amsgrad", arguments.flag("amsgrad", false), false);
  const bool corrects = !tensorflow || optimizer["type"] == "adam";
  if (!arguments.flag({"correct_bias", "use_bias_correction"}, corrects)) {
    arguments.report().assume("Adam's bias correction, which the file does without");
  }
}

void read_sgd(ConfigKeys& arguments, double usual_momentum, Tree& optimizer) {
  optimizer["type"] = "sgd";
  set_unless(optimizer, "momentum", arguments.number("momentum", usual_momentum), 0);
  set_unless(optimizer, "nesterov", arguments.flag("nesterov", false), false);
  arguments.insist_on_number("dampening", 0);
}

void read_rmsprop(ConfigKeys& arguments, bool tensorflow, Tree& optimizer) {
  optimizer["rho"] = arguments.number({"alpha", "rmsprop_decay"}, tensorflow ? 0.9 : 0.99);
  optimizer["epsilon"] = arguments.number({"eps", "epsilon"}, tensorflow ? 1e-10 : 1e-8);
  set_unless(optimizer, "momentum", arguments.number({"momentum", "rmsprop_momentum"}, 0), 0);
  set_unless(optimizer, "centered", arguments.flag("centered", false), false);
}

/// A schedule, and how long it lasts if it says so.
struct Phase {
  Tree schedule;
  std::optional<int64_t> steps;
};

Phase read_phases(const std::vector<Setting>& schedulers, bool restart, ConfigReport& report);

Tree numbers_in(const Setting& list) {
  Tree numbers = Tree::array();
  for (const Setting& item : list.items()) numbers.push_back(item.number(0, kLargestFloat));
  return numbers;
}

Tree read_steps(ConfigKeys& keys) {
  Tree boundaries = Tree::array();
  // Keras changes the rate after a boundary, and the zoo's PyTorch at a milestone.
  const int64_t early = keys.has("milestones") ? 1 : 0;
  for (const Setting& item : keys.require({"milestones", "boundaries"}).items()) {
    boundaries.push_back(item.integer(early, kMostUpdates) - early);
  }
  return {{"type", "piecewise_constant_decay"},
          {"boundaries", boundaries},
          {"values", numbers_in(keys.require({"learning_rates", "values"}))}};
}

/// Those that go from an initial rate over so many steps. Null for any other.
Tree read_decay(const std::string& kind, ConfigKeys& keys, bool by_steps) {
  const bool is_cosine = kind == "cosine" || kind == "cosinedecay";
  const bool is_polynomial = kind == "linear" || kind == "polynomial";
  if (!is_cosine && !is_polynomial && kind != "exponential" && kind != "inversetimedecay")
    return {};

  const double initial = keys.require("initial_learning_rate").number(0, kLargestFloat);
  const Names span = by_steps ? Names{"total_iters", "steps", "decay_steps"}
                              : Names{"decay_steps", "total_iters", "steps"};
  Tree decay{{"type", nullptr},
             {"initial_learning_rate", initial},
             {"decay_steps", keys.require(span).integer(1, kMostUpdates)}};
  if (is_cosine) {
    const double end = keys.number("end_learning_rate", initial * keys.number("alpha", 0));
    decay.update({{"type", "cosine_decay"}, {"alpha", initial > 0 ? end / initial : 0}});
  } else if (is_polynomial) {
    decay.update(
        {{"type", "polynomial_decay"}, {"end_learning_rate", keys.number("end_learning_rate", 0)}});
    if (kind == "polynomial") set_unless(decay, "power", keys.number("power", 1), 1);
    set_unless(decay, "cycle", keys.flag("cycle", false), false);
  } else {
    decay.update({{"type", kind == "exponential" ? "exponential_decay" : "inverse_time_decay"},
                  {"decay_rate", keys.require("decay_rate").number(0, kLargestFloat)}});
    set_unless(decay, "staircase", keys.flag("staircase", false), false);
  }
  return decay;
}

Phase read_scheduler(const std::string& name, ConfigKeys keys, bool restart) {
  std::string kind = lower_case(name);
  if (kind.ends_with("lr")) kind.resize(kind.size() - 2);
  if (kind == "scaleperparam")
    return read_phases({keys.require("scheduler")}, restart, keys.report());

  Phase phase;
  if (kind == "sequential") {
    phase = read_phases(keys.require("schedulers").items(), restart, keys.report());
    if (keys.has("milestones") && phase.schedule.contains("schedules")) {
      phase.schedule["boundaries"] = numbers_in(keys.require("milestones"));
    }
  } else if (kind == "constant") {
    phase.schedule = keys.require({"learning_rate", "val"}).number(0, kLargestFloat);
  } else if (kind == "piecewiseconstant") {
    phase.schedule = read_steps(keys);
  } else if (kind == "inversesquarerootdecay") {
    phase.schedule = {{"type", "inverse_square_root_decay"},
                      {"scale", keys.number("initial_learning_rate", 1) * keys.number("scale", 1)},
                      {"warmup_steps", keys.size("warmup_steps", 1)}};
  } else {
    phase.schedule = read_decay(kind, keys, /*by_steps=*/kind == "linear" || kind == "polynomial");
  }
  if (phase.schedule.is_null()) {
    keys.report().unsupported.add("the scheduler " + in_quotes(name), keys.setting().key());
    return {0.0, 1};
  }
  if (const auto steps = keys.find({"total_iters", "steps", "decay_steps"})) {
    phase.steps = steps->integer(1, kMostUpdates);
  }
  keys.ignore_rest();
  return phase;
}

Phase read_phase(const Setting& scheduler, bool restart, ConfigReport& report) {
  ConfigKeys keys(scheduler, report);
  const auto entries = scheduler.entries();
  if (entries.size() == 1 && !keys.has("scheduler")) {
    return read_scheduler(entries.front().first, {entries.front().second, report}, restart);
  }
  const std::string name = keys.require("scheduler").text();
  return read_scheduler(name, keys, restart);
}

Phase read_phases(const std::vector<Setting>& schedulers, bool restart, ConfigReport& report) {
  if (schedulers.size() == 1) return read_phase(schedulers.front(), restart, report);
  Phase all{{{"type", "sequence"}, {"boundaries", Tree::array()}, {"schedules", Tree::array()}}, 0};
  for (const Setting& scheduler : schedulers) {
    if (!all.steps) {
      scheduler.refuse("the scheduler before this one never ends",
                       "give that one total_iters or steps");
    }
    if (*all.steps > 0) all.schedule["boundaries"].push_back(*all.steps);
    const Phase phase = read_phase(scheduler, restart, report);
    all.schedule["schedules"].push_back(phase.schedule);
    all.steps = phase.steps ? std::optional(std::min(*all.steps + *phase.steps, kMostUpdates))
                            : std::nullopt;
  }
  set_unless(all.schedule, "restart", restart, true);
  return all;
}

}  // namespace

Tree read_zoo_optimizer(const Setting& type, ConfigKeys& arguments, bool tensorflow) {
  const std::string name = lower_case(type.text());
  Tree optimizer{{"type", name}};
  if (name == "adam" || name == "adamw") {
    read_adam(arguments, tensorflow, optimizer);
  } else if (name == "sgd" || name == "momentum") {
    read_sgd(arguments, name == "momentum" ? 0.9 : 0, optimizer);
  } else if (name == "rmsprop") {
    read_rmsprop(arguments, tensorflow, optimizer);
  } else if (name == "adafactor") {
    optimizer["type"] = "rmsprop";
    arguments.report().assume("rmsprop in place of Adafactor, which would keep less state");
    arguments.leave_out({"eps", "clip_threshold", "decay_rate", "beta1", "scale_parameter",
                         "relative_step", "warmup_init"});
  } else {
    arguments.report().unsupported.add("the optimizer " + in_quotes(type.text()), "optimizer");
  }
  if (!tensorflow && optimizer["type"] != "sgd") optimizer["convention"] = "pytorch";

  const double decay = arguments.number({"weight_decay", "weight_decay_rate"}, 0);
  if (decay > 0 || name == "adamw") optimizer["weight_decay"] = decay;
  if (decay > 0) {
    arguments.report().assume(name == "adamw" ? "weight decay of biases and normalizations too"
                                              : "weight decay as in AdamW, not by the gradient");
  }
  arguments.insist("maximize", false);
  arguments.leave_out({"adjust_learning_rate", "exclude_from_weight_decay", "params"});
  return optimizer;
}

Tree read_zoo_rate(const Setting& rate, bool restart, ConfigReport& report) {
  if (!rate.is_list() && !rate.is_map()) return rate.number(0, kLargestFloat);
  return read_phases(rate.is_list() ? rate.items() : std::vector{rate}, restart, report).schedule;
}

}  // namespace wafersim
