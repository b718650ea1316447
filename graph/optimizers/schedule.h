#pragma once

#include <cstdint>
#include <functional>

#include "base/setting.h"

namespace wafersim {

/// The learning rate after so many updates. It is the same on every host.
using Schedule = std::function<double(int64_t updates)>;

Schedule constant_schedule(double rate);

/// Reads a number, or a map with the `type` and the arguments of one of Keras's schedules.
Schedule read_schedule(const Setting& setting);

}  // namespace wafersim
