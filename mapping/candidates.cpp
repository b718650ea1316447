#include "mapping/candidates.h"

#include <fmt/core.h>

#include <algorithm>

namespace wafersim {

std::vector<int64_t> doubling(int64_t first, int64_t last) {
  std::vector<int64_t> values;
  for (int64_t value = first; value < last; value *= 2) values.push_back(value);
  values.push_back(last);
  return values;
}

int place_of(int64_t value, const std::vector<int64_t>& ascending) {
  const auto found = std::ranges::lower_bound(ascending, std::min(value, ascending.back()));
  return static_cast<int>(found - ascending.begin());
}

DoesNotFit out_of_sram(const std::string& layer, int64_t needed_bytes, Execution execution,
                       const Chip& chip) {
  const bool is_pipeline = execution == Execution::pipeline;
  return {
      fmt::format("layer {} needs {} bytes of SRAM on a PE {}, and a PE has {}", layer,
                  needed_bytes, is_pipeline ? "in a pipeline" : "with streamed weights",
                  chip.pe.sram_bytes),
      {.layer = layer,
       .needed_bytes = needed_bytes,
       .available_bytes = chip.pe.sram_bytes,
       .fix = fmt::format("use {}, more PEs, or PEs with more SRAM",
                          is_pipeline ? "run.execution: weight_streaming" : "a smaller batch")}};
}

}  // namespace wafersim
