#include "mapping/compile.h"

#include <fmt/core.h>

#include "base/chip_file.h"
#include "base/sha256.h"
#include "mapping/pipeline/candidates.h"
#include "mapping/primitives.h"
#include "mapping/search.h"
#include "mapping/streaming/candidates.h"
#include "sim/checker.h"
#include "sim/program_file.h"

namespace wafersim {
namespace {

Size most_tiles(const Chip& chip, const MappingOptions& options) {
  const Size wafer{chip.fabric.width, chip.fabric.height};
  const Size grid = options.grid.value_or(wafer);
  return {std::min(grid.width, wafer.width), std::min(grid.height, wafer.height)};
}

Program map_dataflow(const Dataflow& dataflow, const Chip& chip, const MappingOptions& options) {
  std::optional<TimedProgram> best;
  std::optional<DoesNotFit> nearest_miss;
  for (const Execution execution : {Execution::pipeline, Execution::weight_streaming}) {
    if (options.execution.value_or(execution) != execution) continue;
    const auto candidates_of =
        execution == Execution::pipeline ? pipeline_candidates : streaming_candidates;
    try {
      TimedProgram found = search(candidates_of(dataflow, chip, most_tiles(chip, options)), chip);
      if (!best || found.cycles < best->cycles) best = std::move(found);
    } catch (const DoesNotFit& miss) {
      if (!nearest_miss || miss.is_nearer_than(*nearest_miss)) nearest_miss = miss;
    }
  }
  if (!best) throw DoesNotFit(nearest_miss.value());
  ensure_runnable(best->program, chip);
  return std::move(best->program);
}

std::string fingerprint(const Dataflow& dataflow, const Chip& chip, const MappingOptions& options) {
  const Size tiles = most_tiles(chip, options);
  return Sha256()
      .add(fmt::format("wafersim {} {} {}x{}\n", WAFERSIM_VERSION,
                       options.execution ? name_of(*options.execution) : "auto", tiles.width,
                       tiles.height))
      .add(describe(chip))
      .add(serialize(dataflow))
      .hex();
}

}  // namespace

Program compile(const Graph& graph, const Chip& chip, const MappingOptions& options) {
  return map_dataflow(lower_to_primitives(graph), chip, options);
}

StoredProgram compile_or_reload(const Graph& graph, const Chip& chip, const MappingOptions& options,
                                const std::filesystem::path& file) {
  const Dataflow dataflow = lower_to_primitives(graph);
  const std::string key = fingerprint(dataflow, chip, options);
  if (std::optional<Program> stored = load_program(file, key)) {
    return {*std::move(stored), /*reloaded=*/true};
  }
  Program program = map_dataflow(dataflow, chip, options);
  save_program(program, key, file);
  return {std::move(program), /*reloaded=*/false};
}

}  // namespace wafersim
