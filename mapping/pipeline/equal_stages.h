#pragma once

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "mapping/pipeline/stages.h"

// Cuts for stages that are all of about one size.

namespace wafersim {

/// What each link of a chain keeps in SRAM, whichever stage it is on.
struct Burdens {
  Burdens(const LayerChain& chain, Probe& probe, const Grain& usual, const Sharing& sharing,
          const PeSpec& pe);

  struct Link {
    int64_t lasting_bytes = 0;
    int64_t waiting_bytes = 0;  ///< For each micro-batch whose gradient has yet to return.
    std::vector<std::pair<const Primitive*, int64_t>> operations;
  };
  std::vector<Link> links;
  std::span<const int> kind_of_layer;
  int64_t instruction_bytes = 0;
  int64_t micro_batches = 1;
};

/// Makes the slowest of so many stages as fast as it can be. There must be as many links.
Cuts fastest_cuts(const LayerChain& chain, int stages);

/// The same within SRAM, if that can be had. With the `known` cuts each stage has `spare` bytes, or
/// lacks them. The first stages wait longest for their gradients, so they get fewer layers.
std::optional<Cuts> cuts_that_fit(const LayerChain& chain, const Burdens& burdens,
                                  const Cuts& known, std::span<const int64_t> spare);

}  // namespace wafersim
