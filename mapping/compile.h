#pragma once

#include <filesystem>
#include <optional>

#include "base/chip.h"
#include "base/error.h"
#include "graph/graph.h"
#include "mapping/does_not_fit.h"
#include "sim/program.h"
#include "sim/timing.h"

namespace wafersim {

/// A chip with HBM has one execution, and goes only by `grid` and `systems`.
struct MappingOptions {
  std::optional<Execution> execution;  ///< If not given, the faster of those that fit.
  std::optional<Size> grid;            ///< Use no more PEs than these.
  int systems = 1;  ///< Wafers that share the batch. Several need streamed weights.
  /// Whether a PE sums its few products in 16 bits. If not given, it does with streamed weights.
  std::optional<bool> narrow_sums;
  int least_stages = 1;  ///< Of a pipeline, as far as the layers and the grid allow.
};

/// Maps a graph to a checked program, in which each tensor keeps its id. Throws DoesNotFit.
Program compile(const Graph& graph, const Chip& chip, const MappingOptions& options);

struct StoredProgram {
  Program program;
  bool reloaded = false;
  std::optional<StepTiming> stream_timing;  ///< The search leaves it; a file does not hold it.
  std::optional<InputError> failure_to_store;
};

/// Reloads the program in `file` if nothing that it depends on has changed. Otherwise compiles it
/// and stores it there, unless `file` is empty.
StoredProgram compile_or_reload(const Graph& graph, const Chip& chip, const MappingOptions& options,
                                const std::filesystem::path& file);

}  // namespace wafersim
