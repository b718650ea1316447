#pragma once

#include <optional>
#include <string>

#include "base/chip.h"
#include "base/geometry.h"
#include "fabric/clock.h"
#include "fabric/packet/traffic.h"
#include "pe/arithmetic.h"
#include "sim/program.h"

// Waveforms come from a run of their own on the cycle engine, so they can change no result.

namespace wafersim {

/// What to record.
struct WaveWindow {
  Rect tiles;
  Cycle first = 0;
  Cycle last = 0;
  /// If given, it ends early once the routers of all tiles have done about so many hops' work.
  std::optional<int64_t> most_effort;
};

struct Waves {
  std::string vcd;
  Cycle last = 0;
  bool is_cut = false;  ///< There was more to come.
};

/// What a step starts from.
struct StepInputs {
  TensorValues values;
  RandomKey key;
};

/// The first replica's launches that use the tiles, end to end. With `inputs` it shows the data
/// too.
Waves record_step(const Program& program, const Chip& chip, const WaveWindow& window,
                  std::optional<StepInputs> inputs);

Waves record_traffic(const Traffic& traffic, const Chip& chip, const WaveWindow& window);

}  // namespace wafersim
