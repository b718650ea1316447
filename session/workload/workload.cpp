#include "session/workload/workload.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "base/chip_file.h"
#include "base/format_version.h"
#include "base/yaml_tree.h"
#include "session/waves/vcd.h"
#include "session/workload/foreign.h"
#include "session/workload/format.h"
#include "session/workload/grid.h"
#include "session/workload/kernel_settings.h"
#include "session/workload/rules.h"
#include "session/workload/traffic_settings.h"

namespace wafersim {
namespace {

constexpr std::string_view kDefaultWafer = "cs2";
constexpr std::string_view kDefaultMesh = "mesh";
constexpr int64_t kMostSteps = 1'000'000'000;
constexpr int64_t kMostInteger = std::numeric_limits<int64_t>::max();

std::filesystem::path default_model_dir(std::string name) {
  std::ranges::replace(name, '/', '_');
  if (name.find_first_not_of('.') == std::string::npos) name += '_';
  return std::filesystem::path("out") / name;
}

Mode read_mode(const std::optional<Setting>& setting, const Workload& workload) {
  const Model& model = workload.model;
  if (!setting) return model.has_loss() ? Mode::train : Mode::predict;
  const auto mode = Mode(setting->choice(kModeNames));
  if (mode != Mode::predict && !model.has_loss()) {
    std::string cause = "the model has no loss";
    if (const auto& from = workload.document.provenance) {
      cause += fmt::format(". Its import assumed:\n    {}", fmt::join(from->assumptions, "\n    "));
    }
    setting->refuse(cause, "add `loss:` under model, or use the mode predict");
  }
  return mode;
}

/// One that the chip lacks leaves the choice free, so that a workload runs on every chip.
std::optional<Execution> read_execution(const Setting& setting, const Chip& chip) {
  const std::array executions{Execution::pipeline, Execution::weight_streaming};
  const std::string_view names[] = {name_of(executions[0]), name_of(executions[1]),
                                    name_of(Execution::tiled), "auto"};
  const size_t chosen = setting.choice(names);
  if (chip.hbm.bytes > 0 || chosen >= executions.size()) return std::nullopt;
  return executions[chosen];
}

/// The keys that every kind of workload has.
RunSettings read_common_run(Section& section, const std::string& name, const Chip& chip) {
  RunSettings run;
  run.seed = section.integer("seed", 0, 0, kMostInteger);
  if (const auto fidelity = section.find("fidelity")) {
    run.fidelity = Fidelity(fidelity->choice(kFidelityNames));
  }
  run.timing_only = section.boolean("timing_only", run.timing_only);
  const auto model_dir = section.find("model_dir");
  run.model_dir = model_dir ? model_dir->path() : default_model_dir(name);
  run.vcd = read_vcd_settings(section, chip);
  if (const auto trace = section.find("trace")) run.trace = trace->path();
  return run;
}

RunSettings read_model_run(Section& section, const Workload& workload) {
  RunSettings run = read_common_run(section, workload.name, workload.chip);
  run.mode = read_mode(section.find("mode"), workload);
  if (const auto steps = section.find("steps")) run.steps = steps->integer(1, kMostSteps);

  if (const auto name = section.find("execution"))
    run.mapping.execution = read_execution(*name, workload.chip);
  if (const auto grid = section.find("grid"))
    run.mapping.grid = read_grid_limit(*grid, workload.chip);
  const auto count = section.find("systems");
  run.fewest_systems = count && count->node().text == kFewestSystems;
  if (count && !run.fewest_systems) {
    const int64_t most =
        workload.chip.hbm.bytes > 0 ? workload.chip.cluster.most_chips : kMostSystems;
    run.mapping.systems = int(count->integer(1, most));
    if (run.mapping.systems > 1 && run.mapping.execution == Execution::pipeline) {
      count->refuse("a pipeline keeps its weights on one wafer, so it cannot use several systems",
                    "set run.execution to weight_streaming or auto, or run.systems to 1");
    }
  }
  run.mapping.narrow_sums = workload.precision.narrow_sums;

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
  if (const auto length = Section(eval_data).find("sequence_length")) {
    length->refuse("a model has one length, which `data` gives", "remove it");
  }
  const bool has_source = std::ranges::any_of(eval_data.entries(), [](const auto& entry) {
    return chooses_source(entry.first, entry.second);
  });
  return (has_source ? without_sources(data) : data).overlaid(eval_data);
}

/// The top level of a document, with the keys that every kind of workload has there.
struct Outline {
  explicit Outline(const WorkloadDocument& source)
      : document(translated(source)),
        top(document.root),
        name(top.text("name", document.default_name)),
        chip_changes(top.find("arch")),
        run(top.section("run")) {
    top.text("description", "");  // For people, and for `wafersim list`.
    if (const auto version = top.find("format_version")) {
      require_known_version(version->origin().source, version->integer(1, kMostInteger),
                            kWorkloadFormatVersion);
    }
  }

  Chip read_chip(RouterKind needed) {
    const bool packets = needed == RouterKind::packet;
    const std::string_view usual = packets ? kDefaultMesh : kDefaultWafer;
    const Setting choice = run.find("arch").value_or(Setting::parse(usual, "run.arch"));
    Chip chip = load_chip(choice, chip_changes, {.rules = rule_names()});
    if (chip.fabric.router != needed) {
      choice.refuse(chip.name + (packets ? " has no packet routers, which traffic needs"
                                         : " has no PEs, so it runs only traffic"),
                    fmt::format("choose a chip such as {}", usual));
    }
    validated = ValidatedRanges::of(chip, choice);
    return chip;
  }

  WorkloadDocument document;
  Section top;
  std::string name;
  std::optional<Setting> chip_changes;
  Section run;
  ValidatedRanges validated;  ///< Of the chip, once that is read.
};

KernelWorkload read_kernel_workload(Outline& outline, const Setting& kernel) {
  outline.top.finish();
  KernelWorkload workload{outline.name, outline.read_chip(RouterKind::colour)};
  workload.validated = outline.validated;
  workload.kernel = read_kernel(kernel, workload.chip);
  workload.run = read_common_run(outline.run, workload.name, workload.chip);
  outline.run.finish();
  return workload;
}

TrafficWorkload read_traffic_workload(Outline& outline, const Setting& traffic) {
  outline.top.finish();
  TrafficWorkload workload{outline.name, outline.read_chip(RouterKind::packet)};
  workload.run = read_common_run(outline.run, workload.name, workload.chip);
  if (workload.run.fidelity == Fidelity::stream) {
    outline.run.require("fidelity").refuse("traffic is simulated cycle by cycle", "leave it out");
  }
  if (workload.run.trace) {
    outline.run.require("trace").refuse("traffic has no launches to trace", "leave it out");
  }
  outline.run.finish();
  workload.traffic = read_traffic(traffic, workload.chip, workload.run.seed);
  return workload;
}

Workload read_model_workload(Outline& outline, const Setting& model) {
  Section& top = outline.top;
  const Setting data = top.find("data").value_or(Setting());
  const auto eval_data = top.find("eval_data");
  const Setting optimizer = top.find("optimizer").value_or(Setting());
  const Setting precision = top.find("precision").value_or(Setting());
  top.finish();
  if (model.is_null()) {
    top.setting().refuse("there is nothing to run", "add `model:`, `kernel:` or `traffic:`");
  }

  Workload workload{outline.name, outline.read_chip(RouterKind::colour)};
  workload.model = read_model(model, {.sequence_length = Section(data).find("sequence_length"),
                                      .timing_only = outline.run.boolean("timing_only", false)});
  workload.model.imported_weights = outline.document.imported_weights;
  workload.data = read_data_settings(data);
  if (eval_data) workload.eval_data = read_data_settings(with_inherited_keys(*eval_data, data));
  workload.optimizer = read_optimizer(optimizer);
  workload.precision = read_precision(precision, workload.model, workload.chip.numerics);
  workload.document = outline.document;
  workload.run = read_model_run(outline.run, workload);
  workload.validated = outline.validated;
  return workload;
}

}  // namespace

AnyWorkload read_any_workload(const WorkloadDocument& document) {
  Outline outline(document);
  const auto model = outline.top.find("model");
  const auto kernel = outline.top.find("kernel");
  const auto traffic = outline.top.find("traffic");
  if (model.has_value() + kernel.has_value() + traffic.has_value() > 1) {
    (traffic ? traffic : kernel)
        ->refuse("a workload has only one of model, kernel and traffic", "remove the others");
  }
  if (kernel) return read_kernel_workload(outline, *kernel);
  if (traffic) return read_traffic_workload(outline, *traffic);
  return read_model_workload(outline, model.value_or(Setting()));
}

Workload read_workload(const WorkloadDocument& document) {
  Outline outline(document);
  return read_model_workload(outline, outline.top.require("model"));
}

bool has_error(const std::vector<Finding>& findings) {
  return std::ranges::count(findings, Finding::Severity::error, &Finding::severity) > 0;
}

}  // namespace wafersim
