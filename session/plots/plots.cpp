#include "session/plots/plots.h"

#include <memory>
#include <utility>

#include "session/result/products.h"
#include "session/session.h"
#include "sim/conductor/conductor.h"

namespace wafersim {
namespace {

/// The second shows how one step follows another.
constexpr int kPlottedSteps = 2;
constexpr size_t kMostPlottedSlices = 20'000;

std::shared_ptr<Plots> plots_of(const Program& program, const Chip& chip, const Result& result) {
  const StepTiming& step = result.performance->step;
  auto plots = std::make_shared<Plots>(Plots{.chip = chip});
  Demands demands = demands_of(program, chip);
  plots->maps = {{"arithmetic", false, std::move(demands.arithmetic)},
                 {"memory", false, std::move(demands.memory)},
                 {"links", false, std::move(demands.links)}};
  if (step.counters) {
    plots->maps.push_back({"stalled_pes", true, stalled_pes(*step.counters)});
    plots->maps.push_back({"stalled_links", true, stalled_links(step.counters->links)});
  }
  plots->timeline = record_timeline(program, chip, step.routines, result.model ? kPlottedSteps : 1,
                                    kMostPlottedSlices);
  const Products products = count_products(program, chip.pe);
  for (size_t layer = 0; layer < demands.layers.size(); ++layer) {
    plots->layers.push_back({products.flops_by_layer[layer], demands.layers[layer]});
  }
  return plots;
}

}  // namespace

void plot_program(const Program& program, const Chip& chip, Result& result) {
  result.plots = plots_of(program, chip, result);
}

void plot_run(Session& session, Mode mode, Result& result, const Dataset* rows) {
  const auto plots = plots_of(session.compiled(mode).program(), session.workload().chip, result);
  plots->exponents = exponents_of(session, mode, rows);
  result.plots = plots;
}

void plot_traffic(const Chip& chip, Result& result) {
  const LinkCounters& links = result.delivery->figures.links;
  result.plots = std::make_shared<Plots>(Plots{
      .chip = chip,
      .maps = {{"links", true, busy_links(links)}, {"stalled_links", true, stalled_links(links)}}});
}

}  // namespace wafersim
