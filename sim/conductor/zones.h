#pragma once

#include <functional>
#include <queue>
#include <span>
#include <tuple>
#include <vector>

#include "fabric/clock.h"
#include "sim/conductor/scoreboard.h"
#include "sim/conductor/timeline.h"
#include "sim/program.h"

namespace wafersim {

/// How long the launches of a routine take.
struct Duration {
  Milestone each;
  Cycle first_wait = 0;  ///< For the weight store or the cluster, once in a step.
};

/// The SystemC module in which the zones take their launches, each in order. A launch needs all its
/// zones, and the host's link if it has ports.
///
/// A zone runs ahead of the clock for as long as nothing can come between: until it needs another
/// zone, a job that the store has yet to start, or a link that another zone may ask for sooner.
class Zones final : public Clocked {
 public:
  /// `launches` are what each routine takes. The scoreboard, the clock and any recorder must
  /// outlive it.
  Zones(const Program& program, std::span<const Duration> launches, Scoreboard& scoreboard,
        Clock& clock, TimelineRecorder* recorder);

  /// The scoreboard knows when this routine may start.
  void offer(int routine, int step);
  Cycle tick(Cycle now) override;

  bool finished() const;
  /// For each step, when its last launch ends.
  const std::vector<Milestone>& ends() const { return ends_; }

 private:
  static constexpr int kNone = -1;

  /// What a launch needs to know of its routine.
  struct Launchable {
    Duration duration;
    int lag = 0;
    int zone = 0;
    int other_zone = kNone;
    bool competes_for_link = false;
  };

  /// The routines that one zone has in a sweep.
  struct Part {
    int64_t micro_batches = 1;
    int64_t first_round = 0;
    int64_t end_round = 0;
    std::vector<int> routines;
  };

  /// A zone, at its next launch.
  struct Cursor {
    std::vector<Part> parts;
    int step = 0;
    size_t part = 0;
    int64_t round = 0;
    size_t place = 0;
    int routine = kNone;  ///< None once it has finished.
    Milestone free;
    Cycle due = kNever;  ///< When it has asked to be looked at.
  };

  void add_parts(const Program& program, const Sweep& sweep);
  void find_launch(Cursor& cursor);
  bool try_launch(int zone, Cycle now);
  void move_on(Cursor& cursor, Milestone end);
  void look_again(int zone, Cycle when, Cycle waiting_since);

  Scoreboard& scoreboard_;
  Clock& clock_;
  TimelineRecorder* recorder_;
  int module_;
  std::vector<Launchable> routines_;
  std::vector<Cursor> cursors_;
  std::vector<int> unblocked_;
  /// When to look at a zone. Of those that are due together, the longest-waiting comes first.
  using Event = std::tuple<Cycle, Cycle, int>;
  std::priority_queue<Event, std::vector<Event>, std::greater<>> events_;
  Milestone link_free_;
  std::vector<Milestone> ends_;
};

}  // namespace wafersim
