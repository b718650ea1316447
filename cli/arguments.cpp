#include "cli/arguments.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <limits>

#include "base/nearest.h"
#include "base/text.h"
#include "base/yaml_tree.h"
#include "session/run/host_threads.h"

namespace wafersim {
namespace {

constexpr int kMostJobs = 10'000;
constexpr int64_t kMostStepOffset = 1'000'000'000;
constexpr char kJsonFlag[] = "--json";

struct CommandHelp {
  Command command;
  const char* name;
  const char* help;
};

constexpr CommandHelp kCommands[] = {
    {Command::run, "run", "Check, compile and simulate a workload"},
    {Command::check, "check", "Apply the chip's conversion rules, and list every finding"},
    {Command::compile, "compile", "Check and map a workload, and store its program"},
    {Command::convert, "convert", "Write a workload from another program's model file"},
    {Command::diagnose, "diagnose", "Name a run's first numerical fault, and find its cure"},
    {Command::validate, "validate", "Simulate tables of measurements, and give the errors"},
    {Command::compare, "compare", "Set two runs, studies, tensor files or loss logs side by side"},
    {Command::sweep, "sweep", "Run a what-if study, here or on Slurm"},
    {Command::report, "report", "Write report.html for a run, a study or a validation"},
    {Command::list, "list", "List the shipped workloads, chips and studies"}};

/// A flag that is short for `--set KEY=VALUE`.
struct KeyFlag {
  const char* flag;
  const char* value_name;
  const char* key;
  const char* help;
};

constexpr KeyFlag kKeyFlags[] = {
    {"--arch", "NAME|FILE", "run.arch", "The chip, or several with commas between"},
    {"--mode", "MODE", "run.mode", "train, eval or predict"},
    {"--fidelity", "F", "run.fidelity", "auto, cycle or stream"},
    {"--steps", "N", "run.steps", "Steps in all"},
    {"--seed", "N", "run.seed", "Seeds weights, shuffling and dropout"},
    {"--out", "DIR", "run.model_dir", "The folder for results and checkpoints"},
    {"--vcd", "FILE", "run.vcd", "Write the waveforms of some tiles"},
    {"--vcd-tiles", "X,Y,W,H", "run.vcd_tiles", "Which tiles; 4 x 4 at a corner by default"},
    {"--vcd-cycles", "FIRST,LAST", "run.vcd_cycles", "Which cycles"},
    {"--trace", "FILE", "run.trace", "Write the timeline for Perfetto"},
    {"--batch", "N", "data.batch_size", "Samples in a step"},
    {"--precision", "P", "precision.policy", "A policy, such as mixed_float16"}};

/// The text as it stands, even if YAML would read a list, a comment or null in it. A number
/// or `true` stays one, so that `convert` writes it without quotes.
Setting literal(const std::string& flag, std::string_view text) {
  return Setting(
      std::make_shared<YamlNode>(YamlNode{.kind = YamlNode::Kind::scalar,
                                          .origin = {flag},
                                          .folder = std::make_shared<std::filesystem::path>(),
                                          .text = std::string(text),
                                          .quoted = !parse_decimal(text) && text != "true"}));
}

/// `cs2,tpu-v3` is a list, unless a file has that name.
Setting split_at_commas(const Setting& chips) {
  if (chips.is_null() || chips.is_list() || chips.is_map()) return chips;
  const std::string text = chips.text();
  std::error_code ignored;
  if (text.find(',') == std::string::npos || exists(chips.path(), ignored)) return chips;
  const std::string& flag = chips.origin().source;
  Setting list = Setting::parse("[]", flag);
  std::vector<std::string> names;
  int count = 0;
  for (const std::string& name : boost::split(names, text, boost::is_any_of(",")))
    list = list.with(std::to_string(count++), literal(flag, boost::trim_copy(name)));
  return list;
}

std::pair<std::string, Setting> parse_assignment(const std::string& text) {
  const std::string source = "--set " + text;
  const size_t equals = text.find('=');
  if (equals == std::string::npos || equals == 0) {
    throw InputError({source}, "expected KEY=VALUE", "write it like --set run.steps=100");
  }
  return {text.substr(0, equals), Setting::parse(text.substr(equals + 1), source)};
}

/// Each use of a flag takes effect as it is parsed, so the last one wins.
void add_option(CLI::App& app, const std::string& flag, const char* value_name,
                const std::string& help, const std::function<void(const std::string&)>& take) {
  app.add_option_function(flag, take, help)->type_name(value_name)->trigger_on_parse();
}

void add_key_options(CLI::App& app, Arguments& arguments, std::string_view only_flag = {}) {
  auto& settings = arguments.settings;
  add_option(app, "--set", "KEY=VALUE", "Set a dotted workload key to a YAML value; repeatable",
             [&](const std::string& text) { settings.push_back(parse_assignment(text)); });
  for (const KeyFlag& flag : kKeyFlags) {
    if (!only_flag.empty() && flag.flag != only_flag) continue;
    add_option(app, flag.flag, flag.value_name, fmt::format("{} ({})", flag.help, flag.key),
               [&](const std::string& text) {
                 settings.emplace_back(flag.key, literal(flag.flag, text));
               });
  }
}

void add_threads_option(CLI::App& app, Arguments& arguments) {
  add_option(app, "--threads", "N", "Host threads; changes no result",
             [&](const std::string& text) {
               arguments.threads = int(literal("--threads", text).integer(1, kMostThreads));
             });
}

void add_tolerance_option(CLI::App& app, Arguments& arguments, const std::string& help) {
  add_option(app, "--tolerance", "X", help, [&](const std::string& text) {
    arguments.tolerance =
        literal("--tolerance", text).number(0, std::numeric_limits<double>::max());
  });
}

void add_compare_options(CLI::App& app, Arguments& arguments) {
  Arguments::Compare& compare = arguments.compare;
  app.add_option("BASE", compare.base,
                 "A run's or a study's folder, a result, an HDF5 file or a loss log")
      ->type_name("")
      ->required();
  app.add_option("NEW", compare.next, "What to hold against it")->type_name("")->required();
  add_tolerance_option(app, arguments, "Exit with 1 on a change beyond this share, such as 0.02");
  add_option(app, "--loss", "NAME", "The column or tag that holds the loss; repeatable",
             [&](const std::string& text) { compare.loss_names.push_back(text); });
  add_option(app, "--step-offset", "N", "Add N to the steps of NEW", [&](const std::string& text) {
    compare.step_offset = literal("--step-offset", text).integer(-kMostStepOffset, kMostStepOffset);
  });
  add_option(app, "--format", "F", "Count units in the last place of this format, such as float16",
             [&](const std::string& text) { compare.format = literal("--format", text); });
}

void add_validate_options(CLI::App& app, Arguments& arguments) {
  app.add_option("tables", arguments.tables, "CSV files, with a row for each run")
      ->type_name("")
      ->required();
  add_tolerance_option(app, arguments, "Exit with 1 if the mean error is above X, such as 0.05");
  add_key_options(app, arguments, "--fidelity");
  app.add_option("--out", arguments.report_dir, "Store validation.json and report.html here")
      ->type_name("DIR");
  add_threads_option(app, arguments);
}

void add_timing_only_flag(CLI::App& app, Arguments& arguments) {
  auto& settings = arguments.settings;
  app.add_flag_callback(
         "--timing-only",
         [&] { settings.emplace_back("run.timing_only", literal("--timing-only", "true")); },
         "Compute no values and read no data (run.timing_only)")
      ->trigger_on_parse();
}

void add_sweep_options(CLI::App& app, Arguments& arguments) {
  SweepOptions& sweep = arguments.sweep;
  app.add_option("study", sweep.study, "A study, or a shipped one's name")
      ->type_name("")
      ->required();
  add_key_options(app, arguments);
  add_timing_only_flag(app, arguments);
  add_option(app, "-j,--jobs", "N", "Points to run at once; with --slurm, the array's tasks",
             [&](const std::string& text) {
               sweep.jobs = int(literal("--jobs", text).integer(1, kMostJobs));
             });
  app.add_flag("--slurm", sweep.slurm, "Run the points as a Slurm job array");
  for (const std::string flag : {"--partition", "--time", "--account", "--qos", "--mem"}) {
    add_option(app, flag, "X", "Passed on to sbatch", [&sweep, flag](const std::string& text) {
      sweep.sbatch.push_back(flag + '=' + text);
    });
  }
  add_option(app, "--sbatch", "OPTION", "Any other, such as --sbatch=--nice=100; repeatable",
             [&](const std::string& text) { sweep.sbatch.push_back(text); });
  app.add_option("--task", sweep.task)->group("");
}

void add_workload_options(CLI::App& app, Arguments& arguments) {
  app.add_option("workload", arguments.workload,
                 "A workload, a shipped one's name, or a model file")
      ->type_name("")
      ->required();
  add_key_options(app, arguments);
  add_timing_only_flag(app, arguments);
  add_threads_option(app, arguments);
  app.add_flag("--resume", arguments.resume, "Go on from the newest checkpoint in the folder");
}

void add_convert_options(CLI::App& app, Arguments& arguments) {
  app.add_option("-o,--output", arguments.output, "The workload to write")
      ->type_name("W.yaml")
      ->required();
  app.add_flag("--fix", arguments.fix, "Apply the fix of each rule that is broken");
  app.add_flag("--force", arguments.force, "Replace files that are there");
}

/// Words that the parser had no place for.
void refuse_leftovers(const CLI::App& app) {
  const std::vector<std::string> leftovers = app.remaining(/*recurse=*/true);
  const auto word = std::ranges::find_if(leftovers, [](const auto& text) { return text != "--"; });
  const auto commands = app.get_subcommands();
  std::vector<std::string> known;
  if (commands.empty()) {
    for (const CommandHelp& command : kCommands) known.emplace_back(command.name);
    if (word == leftovers.end() || word->starts_with('-')) {
      throw InputError({}, "no command was given", "try `wafersim run iris`, or `wafersim --help`");
    }
    throw InputError({}, "unknown command " + in_quotes(*word), suggest(*word, known));
  }
  if (word == leftovers.end()) return;
  if (!word->starts_with('-')) {
    throw InputError(
        {}, "unexpected argument " + in_quotes(*word),
        fmt::format("name {}, and quote any value that has spaces",
                    commands.front()->get_name() == "compare" ? "two sides" : "one workload"));
  }
  for (const CLI::Option* option : commands.front()->get_options()) {
    const bool is_hidden = option->get_group().empty();
    if (option->nonpositional() && !is_hidden) known.push_back(option->get_name());
  }
  throw InputError({}, "unknown flag " + in_quotes(*word),
                   suggest(word->substr(0, word->find('=')), known));
}

}  // namespace

std::optional<Arguments> parse_arguments(int argc, const char* const* argv) {
  Arguments arguments{.threads = threads_for_all_cores()};
  CLI::App app("Simulates neural networks on wafer-scale accelerators.", "wafersim");
  app.set_version_flag("--version", "wafersim " WAFERSIM_VERSION);
  app.allow_extras()->require_subcommand(0, 1);
  for (const auto& [command, name, help] : kCommands) {
    CLI::App& sub = *app.add_subcommand(name, help);
    sub.callback([&arguments, chosen = command] { arguments.command = chosen; });
    if (command == Command::validate) {
      add_validate_options(sub, arguments);
    } else if (command == Command::compare) {
      add_compare_options(sub, arguments);
    } else if (command == Command::sweep) {
      add_sweep_options(sub, arguments);
    } else if (command == Command::report) {
      sub.add_option("DIR", arguments.report_dir, "The folder that holds its files")
          ->type_name("")
          ->required();
    } else if (command != Command::list) {
      add_workload_options(sub, arguments);
    }
    if (command == Command::convert) add_convert_options(sub, arguments);
    if (command == Command::compile) {
      sub.add_flag("--dump", arguments.dump, "Print layouts, tile code and routes");
    }
    sub.add_flag(kJsonFlag)->description("Print one JSON object, and nothing else");
  }

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& answered) {
    app.exit(answered);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    const auto commands = app.get_subcommands();
    throw InputError({}, error.what(),
                     fmt::format("see `wafersim {}--help`",
                                 commands.empty() ? "" : commands.front()->get_name() + ' '));
  }
  refuse_leftovers(app);
  for (auto& [key, value] : arguments.settings) {
    if (key == "run.arch") value = split_at_commas(value);
  }
  return arguments;
}

bool asks_for_json(int argc, const char* const* argv) {
  return std::find(argv + 1, argv + argc, std::string_view(kJsonFlag)) != argv + argc;
}

}  // namespace wafersim
