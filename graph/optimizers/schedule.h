#pragma once

#include <cstdint>
#include <functional>

#include "base/setting.h"

namespace wafersim {

/// The longest that a schedule, or a part of one, may be.
inline constexpr int64_t kMostUpdates = int64_t{1} << 40;

/// The learning rate after so many updates. It is the same on every host.
using Schedule = std::function<double(int64_t updates)>;

Schedule constant_schedule(double rate);

/// Reads a number, or a map with the `type` and the arguments of one of Keras's schedules.
Schedule read_schedule(const Setting& setting);

}  // namespace wafersim
