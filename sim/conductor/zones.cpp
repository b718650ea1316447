#include "sim/conductor/zones.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace wafersim {

Zones::Zones(const Program& program, std::span<const Duration> launches, Scoreboard& scoreboard,
             Clock& clock, TimelineRecorder* recorder)
    : scoreboard_(scoreboard),
      clock_(clock),
      recorder_(recorder),
      module_(clock.attach("zones", *this)),
      cursors_(program.zones.size()),
      ends_(scoreboard.steps()) {
  std::set<int> zones_with_ports;
  for (const Routine& routine : program.routines) {
    if (program.has_host_ports(routine)) zones_with_ports.insert(routine.zones[0]);
  }
  for (const Routine& routine : program.routines) {
    routines_.push_back(
        {.duration = launches[routines_.size()],
         .lag = routine.lag,
         .zone = routine.zones[0],
         .other_zone = routine.zones.size() > 1 ? routine.zones[1] : kNone,
         .competes_for_link = zones_with_ports.size() > 1 && program.has_host_ports(routine)});
  }
  for (const Sweep& sweep : program.sweeps) add_parts(program, sweep);
  for (int zone = 0; zone < std::ssize(cursors_); ++zone) {
    Cursor& cursor = cursors_[zone];
    if (cursor.parts.empty()) continue;
    cursor.round = cursor.parts[0].first_round;
    find_launch(cursor);
    unblocked_.push_back(zone);
  }
}

void Zones::add_parts(const Program& program, const Sweep& sweep) {
  std::map<int, std::vector<int>> routines_by_zone;
  for (int id = sweep.first_routine; id < sweep.first_routine + sweep.routines; ++id) {
    for (const int zone : program.routines[id].zones) routines_by_zone[zone].push_back(id);
  }
  const int64_t micro_batches = program.micro_batches_of(sweep);
  for (auto& [zone, routines] : routines_by_zone) {
    const auto lag_of = [&](int id) { return routines_[id].lag; };
    const auto [earliest, latest] = std::ranges::minmax(routines, {}, lag_of);
    cursors_[zone].parts.push_back(
        {micro_batches, lag_of(earliest), lag_of(latest) + micro_batches, std::move(routines)});
  }
}

void Zones::offer(int routine, int step) {
  const int zone = routines_[routine].zone;
  if (cursors_[zone].routine != routine || cursors_[zone].step != step) return;
  const Cycle start = scoreboard_.earliest_start(routine, step).at;
  look_again(zone, start, start);
  clock_.wake(module_, start);
}

Cycle Zones::tick(Cycle now) {
  for (;;) {
    while (!unblocked_.empty()) {
      const int zone = unblocked_.back();
      unblocked_.pop_back();
      while (try_launch(zone, now)) continue;
    }
    if (events_.empty()) return kNever;
    const auto [when, waiting_since, zone] = events_.top();
    if (when > now) return when;
    events_.pop();
    cursors_[zone].due = kNever;
    unblocked_.push_back(zone);
  }
}

bool Zones::finished() const {
  return std::ranges::all_of(cursors_, [](const Cursor& at) { return at.routine == kNone; });
}

void Zones::find_launch(Cursor& cursor) {
  while (cursor.step < scoreboard_.steps()) {
    const Part& part = cursor.parts[cursor.part];
    for (; cursor.place < part.routines.size(); ++cursor.place) {
      cursor.routine = part.routines[cursor.place];
      const int64_t micro_batch = cursor.round - routines_[cursor.routine].lag;
      if (micro_batch >= 0 && micro_batch < part.micro_batches) return;
    }
    cursor.place = 0;
    if (++cursor.round < part.end_round) continue;
    if (++cursor.part == cursor.parts.size()) {
      cursor.part = 0;
      ends_[cursor.step] = std::max(ends_[cursor.step], cursor.free);
      ++cursor.step;
    }
    cursor.round = cursor.parts[cursor.part].first_round;
  }
  cursor.routine = kNone;
}

bool Zones::try_launch(int zone, Cycle now) {
  Cursor& cursor = cursors_[zone];
  const int id = cursor.routine;
  if (id == kNone) return false;
  const Launchable& routine = routines_[id];
  const int step = cursor.step;
  const int64_t micro_batch = cursor.round - routine.lag;

  Milestone start = cursor.free;
  const int partner = zone == routine.zone ? routine.other_zone : routine.zone;
  if (partner != kNone) {
    if (cursors_[partner].routine != id) return false;
    start = std::max(start, cursors_[partner].free);
  }
  if (micro_batch == 0) {
    if (!scoreboard_.knows_start(id, step)) return false;
    start = std::max(start, scoreboard_.earliest_start(id, step));
    start = start +
            Milestone{.at = routine.duration.first_wait, .in_store = routine.duration.first_wait};
  }
  if (routine.competes_for_link) {
    const Cycle ready = std::exchange(start, std::max(start, link_free_)).at;
    if (start.at > now) {
      look_again(zone, start.at, ready);
      return false;
    }
    link_free_ = start + routine.duration.each;
  }

  const Milestone end = start + routine.duration.each;
  if (recorder_ != nullptr) {
    const Cycle waited = micro_batch == 0 ? routine.duration.first_wait : 0;
    recorder_->launch(id, step, micro_batch, waited, start.at, end.at);
  }
  const bool is_last = micro_batch + 1 == cursor.parts[cursor.part].micro_batches;
  move_on(cursor, end);
  if (partner != kNone) {
    move_on(cursors_[partner], end);
    unblocked_.push_back(partner);
  }
  if (is_last) scoreboard_.tell_end(id, step, end);
  return true;
}

void Zones::move_on(Cursor& cursor, Milestone end) {
  cursor.free = end;
  ++cursor.place;
  find_launch(cursor);
}

void Zones::look_again(int zone, Cycle when, Cycle waiting_since) {
  if (std::exchange(cursors_[zone].due, when) != when) events_.emplace(when, waiting_since, zone);
}

}  // namespace wafersim
