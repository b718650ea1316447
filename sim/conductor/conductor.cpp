#include "sim/conductor/conductor.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "base/error.h"
#include "sim/conductor/launch_cost.h"
#include "sim/conductor/weight_store.h"
#include "sim/conductor/zones.h"

namespace wafersim {
namespace {

constexpr int kFewestSteps = 4;
constexpr int kMostSteps = 64;
/// Periods that differ by less than this share are steady.
constexpr double kSteadiness = 1e-3;

/// For each routine, its time with what a launch costs beside it.
struct Launches {
  std::vector<RoutineTiming> timings;
  std::vector<Duration> durations;
};

Launches with_launch_costs(const Program& program, const Chip& chip,
                           std::span<const RoutineTiming> routines) {
  Launches launches{{routines.begin(), routines.end()}};
  const std::vector<Cycle> waits = first_waits(program, chip);
  const std::vector<BoundCycles> costs = launch_costs(program, chip);
  for (size_t id = 0; id < routines.size(); ++id) {
    RoutineTiming& launch = launches.timings[id];
    launch.bound.add(costs[id]);
    launches.durations.push_back({{.at = launch.cycles + whole_cycles(costs[id].total()),
                                   .in_io = std::llround(launch.bound[Bottleneck::io])},
                                  waits[id]});
  }
  return launches;
}

/// When the wafer ended each of some consecutive steps, and when the store had finished too.
struct Trial {
  std::vector<Milestone> ends;
  Cycle all_done = 0;

  /// The mean growth, in a step, of a milestone's part between two steps.
  double rate(Cycle Milestone::* part, size_t from, size_t to) const {
    return static_cast<double>(ends[to].*part - ends[from].*part) / static_cast<double>(to - from);
  }
  double late_rate(Cycle Milestone::* part) const {
    return rate(part, ends.size() / 2 - 1, ends.size() - 1);
  }
  bool is_steady() const {
    const double last = rate(&Milestone::at, ends.size() * 3 / 4 - 1, ends.size() - 1);
    return std::abs(late_rate(&Milestone::at) - last) <= kSteadiness * last;
  }
};

Trial run_steps(const Program& program, const TaskGraph& graph, std::span<const Duration> launches,
                int steps, TimelineRecorder* recorder = nullptr) {
  Clock clock;
  std::optional<Zones> zones;
  std::optional<WeightStore> store;
  Scoreboard scoreboard(graph, steps, [&](int task, int step) {
    graph.is_job(task) ? store->offer(task, step) : zones->offer(task, step);
  });
  zones.emplace(program, launches, scoreboard, clock, recorder);
  store.emplace(graph, scoreboard, clock, recorder);
  clock.run();
  ensure(zones->finished(), "zones and the weight store wait for each other");
  return {zones->ends(), std::max(zones->ends().back().at, store->free_at())};
}

int busiest_of(const std::vector<Workshare>& shares) {
  const auto total = [](const Workshare& share) { return share.bound.total(); };
  return static_cast<int>(std::ranges::max_element(shares, {}, total) - shares.begin());
}

/// Adds up a step's launches by layer and by zone, and finds the busiest of each.
StepTiming add_up(const Program& program, std::span<const RoutineTiming> launches) {
  StepTiming step{.layers = std::vector<Workshare>(program.dataflow.layers.size()),
                  .zones = std::vector<Workshare>(program.zones.size())};
  std::vector<PeCycles> pes(program.zones.size());
  program.for_each_routine([&](const Routine& routine, const Sweep& sweep) {
    const RoutineTiming& launch = launches[&routine - program.routines.data()];
    const auto times = static_cast<double>(program.micro_batches_of(sweep));
    const auto add_to = [&](Workshare& share) {
      share.bound.add(launch.bound, times);
      share.arithmetic += launch.busiest_pe.arithmetic * times;
    };
    add_to(step.layers[routine.layer]);
    for (const int zone : routine.zones) {
      add_to(step.zones[zone]);
      pes[zone].arithmetic += launch.busiest_pe.arithmetic * times;
      pes[zone].setup += launch.busiest_pe.setup * times;
      pes[zone].stalled += launch.busiest_pe.stalled * times;
    }
    step.flit_hops += launch.flit_hops * routine.repeats.area() * launches_of(sweep, program);
  });
  step.busiest_layer = busiest_of(step.layers);
  step.busiest_zone = busiest_of(step.zones);
  step.busiest_pe = pes[step.busiest_zone];
  return step;
}

/// While the host's link binds, or what lies `beyond` it, that hides whatever the PEs do. The rest
/// of the step is split as the busiest zone's time is.
void find_bottleneck(StepTiming& step, Bottleneck beyond, double in_store, double in_io) {
  const auto cycles = static_cast<double>(step.cycles);
  in_store = std::clamp(in_store, 0.0, cycles);
  in_io = std::clamp(in_io, 0.0, cycles - in_store);
  const double on_wafer = cycles - in_store - in_io;
  BoundCycles launches = step.zones[step.busiest_zone].bound;
  launches[Bottleneck::io] = 0;
  step.bound.add(launches, launches.total() > on_wafer ? on_wafer / launches.total() : 1);
  step.bound[Bottleneck::waiting] += std::max(on_wafer - launches.total(), 0.0);
  step.bound[beyond] += in_store;
  step.bound[Bottleneck::io] = in_io;
  step.bottleneck = step.bound.largest();
  step.bottleneck_share = cycles > 0 ? step.bound[step.bottleneck] / cycles : 0;
  PeCycles& pe = step.busiest_pe;
  pe.idle = cycles - pe.arithmetic - pe.setup - pe.stalled;
}

/// Each batch arrives during the step before, and the slower of the two sets the pace.
void wait_for_batches(StepTiming& step, Cycle feed) {
  step.fill_cycles += std::min(step.cycles, feed);
  if (feed <= step.cycles) return;
  step.cycles = feed;
  step.bound = {};
  find_bottleneck(step, Bottleneck::cluster, /*in_store=*/0, static_cast<double>(feed));
}

}  // namespace

StepTiming conduct(const Program& program, const Chip& chip,
                   std::span<const RoutineTiming> routines) {
  const auto [launches, durations] = with_launch_costs(program, chip, routines);
  StepTiming step = add_up(program, launches);
  step.routines.assign(routines.begin(), routines.end());

  const TaskGraph graph(program, chip);
  double store_work = 0;
  for (const TaskGraph::Task& task : graph.tasks) {
    store_work += static_cast<double>(task.store_cycles);
  }
  // Refuses a step that would overflow the clock, even if nothing in it overlapped.
  double all_work = store_work;
  for (const Duration& duration : durations) all_work += static_cast<double>(duration.first_wait);
  for (const Workshare& layer : step.layers) all_work += layer.bound.total();
  whole_cycles(all_work);

  Trial trial = run_steps(program, graph, durations, kFewestSteps);
  for (int steps = 2 * kFewestSteps; steps <= kMostSteps && !trial.is_steady(); steps *= 2) {
    trial = run_steps(program, graph, durations, steps);
  }
  // Jobs that no routine waits for, and the zones that end a step early, must keep up too.
  const double wafer_period =
      std::max(trial.late_rate(&Milestone::at), step.zones[step.busiest_zone].bound.total());
  step.cycles = std::llround(std::max(wafer_period, store_work));
  step.fill_cycles = std::max<Cycle>(trial.all_done - std::ssize(trial.ends) * step.cycles, 0);
  const double in_store =
      store_work >= wafer_period ? store_work : trial.late_rate(&Milestone::in_store);
  find_bottleneck(step, program.has_hbm() ? Bottleneck::cluster : Bottleneck::weight_store,
                  in_store, trial.late_rate(&Milestone::in_io));
  wait_for_batches(step, whole_cycles(feed_cycles(program, chip)));
  return step;
}

Timeline record_timeline(const Program& program, const Chip& chip,
                         std::span<const RoutineTiming> routines, int steps, size_t most_slices) {
  const auto [launches, durations] = with_launch_costs(program, chip, routines);
  const TaskGraph graph(program, chip);
  TimelineRecorder recorder(program, launches, most_slices);
  if (const Cycle feed = whole_cycles(feed_cycles(program, chip)); feed > 0) {
    recorder.feed_batches(steps, feed, run_steps(program, graph, durations, 1).all_done);
  }
  run_steps(program, graph, durations, steps, &recorder);
  return std::move(recorder).finish(steps);
}

}  // namespace wafersim
