#include "mapping/executions.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "base/error.h"
#include "mapping/pipeline/candidates.h"
#include "mapping/primitives.h"
#include "mapping/streaming/candidates.h"

namespace wafersim {
namespace {

bool has_choice(const MappingOptions& options) {
  return !options.execution && options.systems == 1;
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

  double estimated_cycles() {
    if (!estimate) estimate = search.estimated_cycles();
    return *estimate;
  }

  void finish() {
    if (found || miss) return;
    try {
      found = search.finish();
    } catch (const DoesNotFit& failure) {
      miss = failure;
    }
  }

  Execution execution;
  std::unique_ptr<Candidates> candidates;
  Search search;
  std::optional<double> estimate;
  std::optional<TimedProgram> found;
  std::optional<DoesNotFit> miss;
};

TimedProgram take(Contender& winner, std::string reason) {
  if (!winner.found) throw DoesNotFit(winner.miss.value());
  winner.found->program.reason = std::move(reason);
  return *std::move(winner.found);
}

/// A pipeline holds all that streaming does, and the weights too.
bool rules_out_pipeline(const DoesNotFit& of_streaming, const Chip& chip) {
  return is_far_too_large(of_streaming.shortage().needed_bytes, chip);
}

TimedProgram map_either_way(const MappingTask& task) {
  Contender pipeline(Execution::pipeline, task);
  Contender streaming(Execution::weight_streaming, task);
  if (std::isinf(streaming.estimated_cycles())) streaming.finish();
  if (streaming.miss && rules_out_pipeline(*streaming.miss, task.chip))
    throw DoesNotFit(*streaming.miss);

  const double ratio = pipeline.estimated_cycles() / streaming.estimated_cycles();
  Contender& first = ratio < 1 ? pipeline : streaming;
  Contender& second = ratio < 1 ? streaming : pipeline;
  first.finish();
  const double gap =
      first.found ? second.estimated_cycles() / static_cast<double>(first.found->cycles()) : 0;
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

}  // namespace

Size most_tiles(const Chip& chip, const MappingOptions& options) {
  const Size wafer{chip.fabric.width, chip.fabric.height};
  const Size grid = options.grid.value_or(wafer);
  return {std::min(grid.width, wafer.width), std::min(grid.height, wafer.height)};
}

TimedProgram map_onto_wafer(const Dataflow& dataflow, const Chip& chip,
                            const MappingOptions& options) {
  ensure(options.systems == 1 || options.execution != Execution::pipeline,
         "a pipeline has one system");
  const MappingTask task{dataflow, chip, options, most_tiles(chip, options)};
  return has_choice(options) ? map_either_way(task) : map_one_way(task);
}

Program fit_onto_wafer(const Graph& graph, const Chip& chip, const MappingOptions& options) {
  const Dataflow dataflow = lower_to_primitives(graph);
  const MappingTask task{dataflow, chip, options, most_tiles(chip, options)};
  const auto fitted_as = [&](Execution how) {
    return Contender(how, task).search.first_that_fits();
  };
  try {
    return fitted_as(options.execution.value_or(Execution::weight_streaming));
  } catch (const DoesNotFit& miss) {
    if (!has_choice(options) || rules_out_pipeline(miss, chip)) throw;
    try {
      return fitted_as(Execution::pipeline);
    } catch (const DoesNotFit&) {
      throw DoesNotFit(miss);
    }
  }
}

}  // namespace wafersim
