#pragma once

#include "mapping/compile.h"
#include "mapping/search/search.h"

// The choice between a pipeline and streamed weights, on a wafer.

namespace wafersim {

/// The part of a chip that the options leave to a mapping.
Size most_tiles(const Chip& chip, const MappingOptions& options);

/// The faster of the executions that the options allow. Throws DoesNotFit.
TimedProgram map_onto_wafer(const Dataflow& dataflow, const Chip& chip,
                            const MappingOptions& options);

/// Tells in a fraction of the time whether that would succeed. Its program fits, but may be slow,
/// and the SRAM that its DoesNotFit asks for may be only an estimate.
Program fit_onto_wafer(const Graph& graph, const Chip& chip, const MappingOptions& options);

}  // namespace wafersim
