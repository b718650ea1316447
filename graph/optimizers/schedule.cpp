#include "graph/optimizers/schedule.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "graph/choice.h"
#include "graph/limits.h"
#include "graph/portable_math.h"

namespace wafersim {
namespace {

double read_rate(const Setting& setting) { return setting.number(0, kLargestFloat); }

/// What all schedules but the piecewise one start from.
struct Decay {
  explicit Decay(Section& arguments)
      : initial(read_rate(arguments.require("initial_learning_rate"))),
        steps(arguments.require("decay_steps").integer(1, kMostUpdates)) {}

  double periods(int64_t updates, bool staircase) const {
    const double exact = static_cast<double>(updates) / static_cast<double>(steps);
    return staircase ? std::floor(exact) : exact;
  }
  double progress(int64_t updates) const { return std::min(1.0, periods(updates, false)); }

  double initial;
  int64_t steps;
};

Schedule exponential(Section& arguments) {
  const Decay decay(arguments);
  const double rate = read_rate(arguments.require("decay_rate"));
  const bool staircase = arguments.boolean("staircase", false);
  return [=](int64_t updates) {
    return decay.initial * power(rate, decay.periods(updates, staircase));
  };
}

Schedule inverse_time(Section& arguments) {
  const Decay decay(arguments);
  const double rate = read_rate(arguments.require("decay_rate"));
  const bool staircase = arguments.boolean("staircase", false);
  return [=](int64_t updates) {
    return decay.initial / (1 + rate * decay.periods(updates, staircase));
  };
}

Schedule polynomial(Section& arguments) {
  const Decay decay(arguments);
  const double end = arguments.number("end_learning_rate", 1e-4, 0, kLargestFloat);
  const double exponent = arguments.number("power", 1, 0, kMostUpdates);
  const bool cycle = arguments.boolean("cycle", false);
  return [=](int64_t updates) {
    const double periods = decay.periods(updates, false);
    const double progress =
        cycle ? periods / std::max(1.0, std::ceil(periods)) : decay.progress(updates);
    return end + (decay.initial - end) * power(1 - progress, exponent);
  };
}

Schedule cosine(Section& arguments) {
  const Decay decay(arguments);
  const double alpha = arguments.number("alpha", 0, 0, kLargestFloat);
  const auto target = arguments.find("warmup_target");
  const double peak = target ? read_rate(*target) : decay.initial;
  const int64_t warmup = arguments.integer("warmup_steps", 0, 0, kMostUpdates);
  if (warmup > 0 && !target) {
    arguments.require("warmup_steps")
        .refuse("the warm-up has no rate to rise to", "add warmup_target, the highest rate");
  }
  return [=](int64_t updates) {
    if (updates < warmup) {
      const double share = static_cast<double>(updates) / static_cast<double>(warmup);
      return decay.initial + (peak - decay.initial) * share;
    }
    // (1 + cos πx) / 2 as a square, which ends at exactly zero.
    const double root = sine_of_turns((1 - decay.progress(updates - warmup)) / 4);
    return peak * (alpha + (1 - alpha) * root * root);
  };
}

Schedule inverse_square_root(Section& arguments) {
  const double scale = read_rate(arguments.require("scale"));
  const int64_t warmup = arguments.integer("warmup_steps", 1, 1, kMostUpdates);
  return [=](int64_t updates) {
    return scale / std::sqrt(static_cast<double>(std::max(updates, warmup)));
  };
}

/// The key `boundaries`, which must lie between the items of `parts`.
std::vector<int64_t> read_boundaries(Section& arguments, const Setting& parts) {
  std::vector<int64_t> boundaries;
  for (const Setting& item : arguments.require("boundaries").items()) {
    const int64_t boundary = item.integer(0, kMostUpdates);
    if (!boundaries.empty() && boundary <= boundaries.back()) {
      item.refuse("the boundaries do not rise", "list them in order, each once");
    }
    boundaries.push_back(boundary);
  }
  if (const size_t count = parts.items().size(); count != boundaries.size() + 1) {
    parts.refuse(fmt::format("there are {} values for {} boundaries", count, boundaries.size()),
                 "give one more value than there are boundaries");
  }
  return boundaries;
}

Schedule piecewise_constant(Section& arguments) {
  const Setting listed = arguments.require("values");
  const std::vector<int64_t> boundaries = read_boundaries(arguments, listed);
  std::vector<double> rates;
  for (const Setting& item : listed.items()) rates.push_back(read_rate(item));
  return [=](int64_t updates) {
    return rates[std::ranges::lower_bound(boundaries, updates) - boundaries.begin()];
  };
}

Schedule sequence(Section& arguments) {
  const Setting listed = arguments.require("schedules");
  const std::vector<int64_t> boundaries = read_boundaries(arguments, listed);
  const bool restart = arguments.boolean("restart", true);
  std::vector<Schedule> parts;
  for (const Setting& item : listed.items()) parts.push_back(read_schedule(item));
  return [=](int64_t updates) {
    const auto part = std::ranges::upper_bound(boundaries, updates) - boundaries.begin();
    return parts[part](restart && part > 0 ? updates - boundaries[part - 1] : updates);
  };
}

constexpr struct {
  std::string_view name;
  Schedule (*read)(Section& arguments);
} kSchedules[] = {
    {"cosine_decay", cosine},
    {"exponential_decay", exponential},
    {"inverse_square_root_decay", inverse_square_root},
    {"inverse_time_decay", inverse_time},
    {"piecewise_constant_decay", piecewise_constant},
    {"polynomial_decay", polynomial},
    {"sequence", sequence},
};

}  // namespace

Schedule constant_schedule(double rate) {
  return [=](int64_t) { return rate; };
}

Schedule read_schedule(const Setting& setting) {
  if (!setting.is_map()) return constant_schedule(read_rate(setting));
  Section arguments(setting);
  Schedule schedule = choose(arguments.require("type"), kSchedules).read(arguments);
  arguments.finish();
  return schedule;
}

}  // namespace wafersim
