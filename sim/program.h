#pragma once

#include <ostream>
#include <string_view>

#include "base/geometry.h"
#include "sim/dataflow.h"

namespace wafersim {

enum class Execution : uint8_t { pipeline, weight_streaming };
std::string_view name_of(Execution execution);

struct Program {
  Dataflow dataflow;
  Execution execution = Execution::pipeline;
  Size grid;                ///< The PEs' bounding box.
  int64_t micro_batch = 0;  ///< Samples that go through the layers together.

  int64_t pes_used() const;
  /// The tiles that work for a layer; empty if there are none.
  Rect area_of_layer(int layer) const;
};

/// Prints layouts, tile code and routes.
void dump(const Program& program, std::ostream& out);

}  // namespace wafersim
