#include "mapping/pipeline/strips.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace wafersim {
namespace {

/// The time to find strips grows with the square of the links. Where there are more, each stage has
/// so many that even cuts are good.
constexpr int kMostLinks = 512;

/// The work before each link, on strips of one width.
struct Gauge {
  int width = 0;
  std::vector<double> work_before;
};

struct Strip {
  int first_link = 0;
  int width = 0;
};

Gauge gauge_of(int width, const PipelinePlan& plan, const LayerChain& chain, Probe& probe) {
  Gauge gauge{width, std::vector<double>(chain.links() + 1)};
  std::vector<double>& work = gauge.work_before;
  for (const int id : probe.groundwork().timetable.order)
    work[chain.link_of(id) + 1] += probe.effort(id, plan.grain_of(width), plan.sharing).cycles;
  std::partial_sum(work.begin(), work.end(), work.begin());
  return gauge;
}

/// The narrowest strips of which none takes more than `limit`. None if those are too wide.
std::vector<Strip> strips_within(const LayerChain& chain, const std::vector<Gauge>& gauges,
                                 int total_width, double limit) {
  /// The narrowest way to lay out all that comes before a link.
  struct Way {
    int width = 0;
    Strip last;
  };
  const std::vector<double>& cut = chain.cut_before();
  const int end = chain.links();
  std::vector<Way> ways(end + 1, {total_width + 1});
  ways[0].width = 0;
  for (int from = 0; from < end; ++from) {
    for (const auto& [width, before] : gauges) {
      const double latest = before[from] + limit - cut[from];
      const Way way{ways[from].width + width, {from, width}};
      for (int to = from + 1; to <= end && before[to] <= latest; ++to) {
        if (before[to] + cut[to] <= latest && way.width < ways[to].width) ways[to] = way;
      }
    }
  }
  if (ways[end].width > total_width) return {};
  std::vector<Strip> strips;
  for (int to = end; to > 0; to = strips.back().first_link) strips.push_back(ways[to].last);
  std::ranges::reverse(strips);
  return strips;
}

double slowest_stage(const PipelinePlan& plan, Probe& probe, const Chip& chip) {
  double slowest = 0;
  for (const Load& load : loads_of(plan, probe, chip)) {
    double cycles = 0;
    for (const auto& [sweep, part] : load.cycles) cycles += part;
    slowest = std::max(slowest, cycles);
  }
  return slowest;
}

}  // namespace

std::optional<PipelinePlan> in_fastest_strips(const PipelinePlan& plan, int total_width,
                                              Probe& probe, const Chip& chip) {
  const int usual = total_width / plan.floor.stages();
  const LayerChain chain(probe, plan.grain_of(usual), plan.sharing, chip);
  if (chain.links() > kMostLinks) return std::nullopt;
  std::vector<Gauge> gauges;
  for (int width = std::max(usual / 2, 1); width <= 2 * usual; width += width_step(width))
    gauges.push_back(gauge_of(width, plan, chain, probe));

  constexpr int kBisections = 10;
  std::vector<Strip> best;
  double too_fast = 0;
  double enough = slowest_stage(plan, probe, chip);
  for (int i = 0; i < kBisections; ++i) {
    const double middle = (too_fast + enough) / 2;
    std::vector<Strip> strips = strips_within(chain, gauges, total_width, middle);
    (strips.empty() ? too_fast : enough) = middle;
    if (!strips.empty()) best = std::move(strips);
  }
  if (best.empty()) return std::nullopt;

  PipelinePlan better{.floor = {.band_height = plan.floor.band_height}, .sharing = plan.sharing};
  Cuts cuts;
  for (const Strip& strip : best) {
    cuts.push_back(strip.first_link);
    better.floor.widths.push_back(strip.width);
  }
  cuts.push_back(chain.links());
  better.stages = chain.stages_of(cuts);
  return better;
}

}  // namespace wafersim
