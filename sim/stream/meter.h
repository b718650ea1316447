#pragma once

#include <algorithm>
#include <deque>
#include <limits>

namespace wafersim::fluid {

inline constexpr double kNoLimit = std::numeric_limits<double>::infinity();
/// Less than this many wavelets or cycles is rounding error.
inline constexpr double kNothing = 1e-6;

/// How many wavelets have passed a point, and how fast more are passing.
struct Meter {
  double count = 0;
  double rate = 0;
};

/// How far one end of a wire may go: as far as the meter at the other end, which it sees late, and
/// `lead` more. News of that meter makes no event while this end has slack to spare.
struct Allowance {
  struct Change {
    double arrival = 0;
    Meter meter;
  };

  /// A wire blurs what is shorter than this share of its latency.
  static constexpr double kResolution = 0.06;

  double lead = 0;
  Meter seen;
  std::deque<Change> on_the_way;
  double safe_until = kNoLimit;   ///< No news could hold this end up any sooner.
  double least_slack = kNoLimit;  ///< The closest it has come to that since this was last reset.

  double slack(const Meter& own) const { return lead + seen.count - own.count; }
  /// Whether this end can go no faster than the other.
  bool binds(const Meter& own) const { return slack(own) <= kNothing; }

  /// Sends news from the other end. Returns when this end must look at it.
  double tell(const Meter& meter, double now, double latency) {
    const double arrival = now + latency;
    // Changes echo between the ends of wires and would multiply. Those that come close together
    // are replaced by their mean rate, which keeps the counts.
    if (on_the_way.size() >= 2) {
      Change& earlier = on_the_way.end()[-2];
      const double span = arrival - earlier.arrival;
      if (span > 0 && span < latency * kResolution) {
        earlier.meter.rate = std::max(meter.count - earlier.meter.count, 0.0) / span;
        on_the_way.pop_back();
      }
    }
    on_the_way.push_back({arrival, meter});
    return std::max(arrival, safe_until);
  }

  /// Moves on to `now`, where `own` already is.
  void catch_up(const Meter& own, double elapsed, double now) {
    for (; !on_the_way.empty() && on_the_way.front().arrival <= now + kNothing;
         on_the_way.pop_front()) {
      seen = on_the_way.front().meter;
      elapsed = now - on_the_way.front().arrival;
      least_slack = std::min(least_slack, slack(own) + own.rate * elapsed);
    }
    seen.count += seen.rate * elapsed;
    least_slack = std::min(least_slack, slack(own));
  }

  /// Returns when this end must next look, if it keeps its rate.
  double watch(const Meter& own, double now) {
    const bool is_free = !binds(own);
    const auto runs_out = [&](double rate) {
      return rate > 0 ? now + slack(own) / rate : kNoLimit;
    };
    safe_until = is_free ? runs_out(own.rate) : now;
    const double without_news = is_free ? runs_out(own.rate - seen.rate) : kNoLimit;
    if (on_the_way.empty()) return without_news;
    return std::min(without_news, std::max(on_the_way.front().arrival, safe_until));
  }
};

}  // namespace wafersim::fluid
