#pragma once

#include <span>

#include "base/chip.h"
#include "session/energy/energy.h"
#include "sim/events/events.h"

namespace wafersim {

/// What a chip spends in a second, whatever it does.
std::vector<Energy::Part> idle_second(const Chip& chip);

/// What one part of the work did, such as a layer.
struct Consumer {
  PerEvent events;
  double occupancy = 1;  ///< Idle energy is shared out in proportion to this.
};

/// Of so many chips that do all this in so many cycles.
Energy energy_of(std::span<const Consumer> consumers, const Chip& chip, int chips, double cycles);

}  // namespace wafersim
