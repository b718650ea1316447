#include "session/workload/workload.h"

#include <algorithm>
#include <limits>

#include "base/chip_file.h"
#include "graph/rules.h"

namespace wafersim {
namespace {

constexpr std::string_view kDefaultChip = "cs2";
constexpr int64_t kMostSteps = 1'000'000'000;
constexpr int64_t kMostInteger = std::numeric_limits<int64_t>::max();

std::filesystem::path default_model_dir(std::string name) {
  std::ranges::replace(name, '/', '_');
  if (name.find_first_not_of('.') == std::string::npos) name += '_';
  return std::filesystem::path("out") / name;
}

Mode read_mode(const std::optional<Setting>& setting, const Model& model) {
  if (!setting) return model.loss ? Mode::train : Mode::predict;
  const auto mode = Mode(setting->choice(kModeNames));
  if (mode != Mode::predict && !model.loss) {
    setting->refuse("the model has no loss", "add `loss:` under model, or use the mode predict");
  }
  return mode;
}

std::optional<Execution> read_execution(const Setting& setting) {
  const std::array executions{Execution::pipeline, Execution::weight_streaming};
  const std::string_view names[] = {name_of(executions[0]), name_of(executions[1]), "auto"};
  const size_t chosen = setting.choice(names);
  return chosen < executions.size() ? std::optional(executions[chosen]) : std::nullopt;
}

Size read_grid(const Setting& setting, const Chip& chip) {
  const std::vector<Setting> sides = setting.items();
  if (sides.size() != 2) setting.refuse("expected two numbers", "write it like [width, height]");
  return {int(sides[0].integer(1, chip.fabric.width)),
          int(sides[1].integer(1, chip.fabric.height))};
}

RunSettings read_run(Section& section, const Workload& workload) {
  RunSettings run;
  run.mode = read_mode(section.find("mode"), workload.model);
  if (const auto steps = section.find("steps")) run.steps = steps->integer(1, kMostSteps);
  run.seed = section.integer("seed", 0, 0, kMostInteger);
  if (const auto name = section.find("fidelity")) {
    run.fidelity = Fidelity(name->choice(kFidelityNames));
  }
  run.timing_only = section.boolean("timing_only", run.timing_only);

  if (const auto name = section.find("execution")) run.mapping.execution = read_execution(*name);
  if (const auto grid = section.find("grid")) run.mapping.grid = read_grid(*grid, workload.chip);
  if (const auto count = section.find("systems"); count && count->integer(1, kMostInteger) > 1) {
    count->refuse("only one system can be simulated", "set it to 1");
  }

  const auto model_dir = section.find("model_dir");
  run.model_dir = model_dir ? model_dir->path() : default_model_dir(workload.name);
  const auto compile_dir = section.find("compile_dir");
  run.compile_dir = compile_dir ? compile_dir->path() : run.model_dir;
  run.save_checkpoints_steps =
      section.integer("save_checkpoints_steps", run.save_checkpoints_steps, 1, kMostSteps);
  run.log_step_count_steps =
      section.integer("log_step_count_steps", run.log_step_count_steps, 1, kMostSteps);
  if (const auto action = section.find("on_rule_error")) {
    constexpr std::string_view kActions[] = {"stop", "continue"};
    run.stop_on_rule_error = action->choice(kActions) == 0;
  }
  section.finish();
  return run;
}

/// `eval_data` with the keys that it leaves out taken from `data`.
Setting with_inherited_keys(const Setting& eval_data, const Setting& data) {
  const bool has_source = std::ranges::any_of(eval_data.entries(), [](const auto& entry) {
    return chooses_source(entry.first, entry.second);
  });
  return (has_source ? without_sources(data) : data).overlaid(eval_data);
}

}  // namespace

Workload read_workload(const WorkloadDocument& document) {
  Section top(document.root);
  Workload workload{.name = top.text("name", document.default_name)};
  top.text("description", "");  // For people, and for `wafersim list`.
  const Setting data = top.find("data").value_or(Setting());
  const auto eval_data = top.find("eval_data");
  const Setting optimizer = top.find("optimizer").value_or(Setting());
  const Setting precision = top.find("precision").value_or(Setting());
  const auto chip_changes = top.find("arch");
  Section run = top.section("run");
  const Setting model = top.require("model");
  top.finish();

  const auto chip = run.find("arch");
  workload.chip = load_chip(chip ? *chip : Setting::parse(kDefaultChip, "run.arch"), chip_changes,
                            {.policies = policy_names(), .rules = rule_names()});
  workload.model = read_model(model);
  workload.data = read_data_settings(data);
  if (eval_data) workload.eval_data = read_data_settings(with_inherited_keys(*eval_data, data));
  workload.optimizer = read_optimizer(optimizer);
  workload.precision = read_precision(precision, workload.model, workload.chip.numerics.policy);
  workload.run = read_run(run, workload);
  return workload;
}

}  // namespace wafersim
