#include "sim/conductor/timeline.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

namespace wafersim {
namespace {

std::string name_of_zone(const Program& program, size_t zone) {
  if (program.has_hbm()) return "cores";
  return program.zones.size() == 1 ? "wafer" : fmt::format("stage {}", zone);
}

/// A slice that has one cause from end to end.
TimeSlice spent_on(Bottleneck cause, TimeSlice slice) {
  slice.bound[cause] = static_cast<double>(slice.end - slice.start);
  return slice;
}

bool are_alike(const TimeSlice& a, const TimeSlice& b) {
  return !a.is_mixed && !b.is_mixed &&
         std::tie(a.step, a.layer, a.micro_batch) == std::tie(b.step, b.layer, b.micro_batch);
}

TimeSlice joined(const TimeSlice& first, const TimeSlice& next) {
  TimeSlice both = first.longest_part >= next.longest_part ? first : next;
  both.start = first.start;
  both.end = next.end;
  both.bound = first.bound;
  both.bound.add(next.bound);
  both.parts = first.parts + next.parts;
  both.is_mixed = !are_alike(first, next);
  return both;
}

}  // namespace

TimelineRecorder::TimelineRecorder(const Program& program, std::span<const RoutineTiming> launches,
                                   size_t most_slices)
    : program_(program), launches_(launches) {
  program.for_each_routine([&](const Routine& routine, const Sweep& sweep) {
    over_samples_.push_back(sweep.over_samples);
    holds_link_.push_back(!program.has_hbm() && program.has_host_ports(routine));
  });
  for (size_t zone = 0; zone < program.zones.size(); ++zone) {
    timeline_.tracks.push_back({name_of_zone(program, zone)});
  }
  for (const char* name : {"host link", "weight store", "exchanges"}) {
    timeline_.tracks.push_back({name});
  }
  // Joining never leaves a track without a slice.
  most_slices_ = std::max(most_slices, 2 * timeline_.tracks.size());
}

void TimelineRecorder::launch(int routine, int step, int64_t micro_batch, Cycle waited, Cycle start,
                              Cycle end) {
  const Cycle delay = delays_.empty() ? 0 : delays_[step];
  const Routine& source = program_.routines[routine];
  const auto between = [&](Cycle from, Cycle to) {
    return TimeSlice{from + delay, to + delay, step, source.layer,
                     over_samples_[routine] ? micro_batch : TimeSlice::kWholeBatch};
  };
  const TimeSlice wait =
      spent_on(program_.has_hbm() ? Bottleneck::cluster : Bottleneck::weight_store,
               between(start - waited, start));
  TimeSlice work = between(start, end);
  work.bound = launches_[routine].bound;

  for (const int zone : source.zones) {
    add(timeline_.tracks[zone], wait);
    add(timeline_.tracks[zone], work);
  }
  if (holds_link_[routine]) add(track(kHostLink), work);
  if (program_.has_hbm()) {
    const Cycle exchanged = start + std::llround(work.bound[Bottleneck::cluster]);
    add(track(kExchanges), spent_on(Bottleneck::cluster, between(start - waited, exchanged)));
  }
}

void TimelineRecorder::job(int layer, int step, Cycle start, Cycle end) {
  add(track(kStore), spent_on(Bottleneck::weight_store, {start, end, step, layer}));
}

void TimelineRecorder::feed_batches(int steps, Cycle feed, Cycle period) {
  for (int step = 0; step < steps; ++step) {
    const Cycle start = step * std::max(feed, period);
    add(track(kHostLink), spent_on(Bottleneck::io, {start, start + feed, step}));
    delays_.push_back(start + feed - step * period);
  }
}

Timeline TimelineRecorder::finish(int steps) && {
  std::erase_if(timeline_.tracks, [](const Track& each) { return each.slices.empty(); });
  timeline_.steps = steps;
  return std::move(timeline_);
}

void TimelineRecorder::add(Track& track, const TimeSlice& slice) {
  if (slice.end == slice.start) return;
  append(track, slice);
  while (slices_ > most_slices_) {
    timeline_.resolution += timeline_.resolution / 2 + 1;
    slices_ = 0;
    for (Track& each : timeline_.tracks) {
      for (const TimeSlice& old : std::exchange(each.slices, {})) append(each, old);
    }
  }
}

void TimelineRecorder::append(Track& track, const TimeSlice& slice) {
  if (const Cycle resolution = timeline_.resolution; resolution > 0 && !track.slices.empty()) {
    TimeSlice& last = track.slices.back();
    if (slice.end - last.start <= resolution ||
        (are_alike(last, slice) && slice.start - last.end <= resolution)) {
      last = joined(last, slice);
      return;
    }
  }
  track.slices.push_back(slice);
  ++slices_;
}

}  // namespace wafersim
