#pragma once

#include <optional>

#include "base/setting.h"
#include "session/engines.h"
#include "session/result/result.h"
#include "session/workload/workload.h"

namespace wafersim {

/// From the keys `vcd`, `vcd_tiles` and `vcd_cycles` of a workload's `run`.
std::optional<VcdSettings> read_vcd_settings(Section& run, const Chip& chip);

// Each does nothing unless the settings ask for waveforms.
void write_vcd(const RunSettings& run, const Program& program, const Chip& chip,
               const Engines& engines, Result& result);
void write_vcd(const TrafficWorkload& workload, Result& result);

}  // namespace wafersim
