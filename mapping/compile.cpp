#include "mapping/compile.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "base/chip_file.h"
#include "base/error.h"
#include "mapping/pipeline/candidates.h"
#include "mapping/primitives.h"
#include "mapping/search/search.h"
#include "mapping/storage/program_file.h"
#include "mapping/streaming/candidates.h"
#include "mapping/tiled/mapper.h"
#include "sim/checker.h"

namespace wafersim {
namespace {

Size most_tiles(const Chip& chip, const MappingOptions& options) {
  const Size wafer{chip.fabric.width, chip.fabric.height};
  const Size grid = options.grid.value_or(wafer);
  return {std::min(grid.width, wafer.width), std::min(grid.height, wafer.height)};
}

/// An execution whose estimate is this many times the other's is not worth lowering.
constexpr double kFarSlower = 1.5;

std::string_view in_words(Execution execution) {
  return execution == Execution::pipeline ? "a pipeline" : "weight streaming";
}

/// One way to execute the step, and how far it got.
struct Contender {
  Contender(Execution how, const MappingTask& task)
      : execution(how),
        candidates(how == Execution::pipeline ? pipeline_candidates(task)
                                              : streaming_candidates(task)),
        search(*candidates, task.chip) {}

  void finish() {
    try {
      found = search.finish();
    } catch (const DoesNotFit& failure) {
      miss = failure;
    }
  }

  Execution execution;
  std::unique_ptr<Candidates> candidates;
  Search search;
  std::optional<TimedProgram> found;
  std::optional<DoesNotFit> miss;
};

TimedProgram take(Contender& winner, std::string reason) {
  if (!winner.found) throw DoesNotFit(winner.miss.value());
  winner.found->program.reason = std::move(reason);
  return *std::move(winner.found);
}

TimedProgram map_either_way(const MappingTask& task) {
  Contender pipeline(Execution::pipeline, task);
  Contender streaming(Execution::weight_streaming, task);
  const double ratio = pipeline.search.estimated_cycles() / streaming.search.estimated_cycles();
  Contender& first = ratio < 1 ? pipeline : streaming;
  Contender& second = ratio < 1 ? streaming : pipeline;
  first.finish();
  const double gap =
      first.found ? second.search.estimated_cycles() / static_cast<double>(first.found->cycles())
                  : 0;
  if (gap > kFarSlower) {
    return take(first, std::isfinite(gap) ? fmt::format("{} would take about {:.1f} times as long",
                                                        in_words(second.execution), gap)
                                          : fmt::format("the step seems too large for {}",
                                                        in_words(second.execution)));
  }

  second.finish();
  // If neither fits, the lack to tell of is that of streaming, which needs the least.
  const bool first_wins = first.found
                              ? !second.found || first.found->cycles() <= second.found->cycles()
                              : !second.found && first.execution == Execution::weight_streaming;
  Contender& winner = first_wins ? first : second;
  const Contender& loser = first_wins ? second : first;
  if (!winner.found || !loser.found)
    return take(winner, fmt::format("{} does not fit", in_words(loser.execution)));
  return take(winner, fmt::format("{} takes {:.2f} times as long", in_words(loser.execution),
                                  static_cast<double>(loser.found->cycles()) /
                                      static_cast<double>(winner.found->cycles())));
}

TimedProgram map_one_way(const MappingTask& task) {
  Contender only(task.options.execution.value_or(Execution::weight_streaming), task);
  only.finish();
  return take(only, task.options.execution ? "run.execution asks for it"
                                           : "a pipeline cannot span several systems");
}

TimedProgram map_onto_wafer(const Dataflow& dataflow, const Chip& chip,
                            const MappingOptions& options) {
  ensure(options.systems == 1 || options.execution != Execution::pipeline,
         "a pipeline has one system");
  const MappingTask task{dataflow, chip, options, most_tiles(chip, options)};
  return options.execution || options.systems > 1 ? map_one_way(task) : map_either_way(task);
}

TimedProgram map_dataflow(const Dataflow& dataflow, const Chip& chip,
                          const MappingOptions& options) {
  const auto tiles = static_cast<int>(most_tiles(chip, options).area());
  TimedProgram found = chip.hbm.bytes > 0
                           ? tiled::map_onto_cores(dataflow, chip, tiles, options.systems)
                           : map_onto_wafer(dataflow, chip, options);
  ensure_runnable(found.program, chip);
  return found;
}

std::string settings_of(const Chip& chip, const MappingOptions& options) {
  const Size tiles = most_tiles(chip, options);
  const auto narrow_sums = options.narrow_sums;
  return describe(chip) +
         fmt::format(
             "run.execution: {}\nrun.grid: [{}, {}]\nrun.systems: {}\nnarrow_sums: {}\n"
             "least_stages: {}\n",
             options.execution ? name_of(*options.execution) : "auto", tiles.width, tiles.height,
             options.systems, narrow_sums ? fmt::format("{}", *narrow_sums) : "auto",
             options.least_stages);
}

}  // namespace

Program compile(const Graph& graph, const Chip& chip, const MappingOptions& options) {
  return map_dataflow(lower_to_primitives(graph), chip, options).program;
}

StoredProgram compile_or_reload(const Graph& graph, const Chip& chip, const MappingOptions& options,
                                const std::filesystem::path& file) {
  const ProgramSource source{graph, file.empty() ? "" : settings_of(chip, options)};
  if (std::optional<Program> stored = load_program(file, source)) {
    return {*std::move(stored), /*reloaded=*/true};
  }
  auto [program, timing] = map_dataflow(lower_to_primitives(graph), chip, options);
  StoredProgram compiled{std::move(program), /*reloaded=*/false, std::move(timing)};
  try {
    if (!file.empty()) save_program(compiled.program, source, file);
  } catch (const InputError& failure) {
    compiled.failure_to_store = failure;
  }
  return compiled;
}

}  // namespace wafersim
