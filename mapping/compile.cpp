#include "mapping/compile.h"

#include <fmt/core.h>

#include <utility>

#include "base/chip_file.h"
#include "base/error.h"
#include "mapping/executions.h"
#include "mapping/primitives.h"
#include "mapping/storage/program_file.h"
#include "mapping/tiled/mapper.h"
#include "sim/checker.h"

namespace wafersim {
namespace {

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
