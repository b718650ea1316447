#include "session/storage/results_file.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include "base/files.h"
#include "graph/model/model.h"
#include "session/storage/stored_format.h"
#include "session/storage/storing.h"
#include "sim/counters.h"

namespace wafersim {
namespace {

void write_links(Hdf5Writer& out, const LinkCounters& links, int64_t cycles) {
  const Shape shape{links.routers.height, links.routers.width, kLinksPerRouter};
  out.compress();
  out.write("/counters/links/flits", shape, links.flits);
  out.write("/counters/links/stalled", shape, links.stalled);

  // A slow link may still be busy with its last flit when the step ends.
  const auto total = static_cast<double>(cycles);
  std::vector<double> part(links.flits.size());
  std::ranges::transform(
      links.flits, links.stalled, part.begin(), [&](int64_t flits, double stalled) {
        return std::min(static_cast<double>(flits) * links.cycles_per_flit, total - stalled);
      });
  out.write("/counters/links/busy", shape, part);
  std::ranges::transform(part, links.stalled, part.begin(),
                         [&](double busy, double stalled) { return total - stalled - busy; });
  out.write("/counters/links/idle", shape, part);
  out.integer_attribute("/counters", "cycles", cycles);
}

void write_step(Hdf5Writer& out, const StepTiming& step) {
  constexpr std::array kParts{std::pair{"arithmetic", &PeCounters::arithmetic},
                              std::pair{"setup", &PeCounters::setup},
                              std::pair{"stalled_on_receive", &PeCounters::stalled_on_receive},
                              std::pair{"stalled_on_send", &PeCounters::stalled_on_send},
                              std::pair{"idle", &PeCounters::idle}};
  const auto& [grid, pes, links] = *step.counters;
  write_links(out, links, step.cycles);
  std::vector<double> part(pes.size());
  for (const auto& [name, member] : kParts) {
    std::ranges::transform(pes, part.begin(), member);
    out.write(std::string("/counters/pes/") + name, {grid.height, grid.width}, part);
  }
}

void write_rows(Hdf5Writer& out, const std::string& path, std::span<const float> values,
                Shape shape) {
  shape.insert(shape.begin(), std::ssize(values) / element_count(shape));
  out.write(path, shape, values);
}

void save(Hdf5Writer& out, const ModelDir& folder, Result& result) {
  const auto mode = result.model ? std::optional(result.model->mode) : std::nullopt;
  if (mode) out.string_attribute("/", "mode", std::string(kModeNames[size_t(*mode)]));
  try_to_store(result, [&] {
    if (const auto earlier = folder.set_aside_results(mode)) result.files.earlier_run = earlier;
    // Predictions are all that their run gives.
    (mode == Mode::predict ? write_or_rescue : write_file)(folder.results_h5(), out.image());
    result.files.results = folder.results_h5();
  });
}

}  // namespace

void save_losses(const ModelDir& folder, std::span<const float> losses, const StepTiming* step,
                 Result& result) {
  Hdf5Writer out = start_file(kResultsFormat);
  write_rows(out, "/loss", losses, {});
  if (step != nullptr) write_step(out, *step);
  save(out, folder, result);
}

void save_predictions(const ModelDir& folder, std::span<const Predictions> outputs,
                      const StepTiming* step, Result& result) {
  Hdf5Writer out = start_file(kResultsFormat);
  for (size_t i = 0; i < outputs.size(); ++i) {
    write_rows(out, numbered("/predictions", i), outputs[i].values, outputs[i].sample);
  }
  if (step != nullptr) write_step(out, *step);
  save(out, folder, result);
}

void save_counters(const ModelDir& folder, const StepTiming& step, Result& result) {
  Hdf5Writer out = start_file(kResultsFormat);
  write_step(out, step);
  save(out, folder, result);
}

void save_counters(const ModelDir& folder, const TrafficResult& traffic, Result& result) {
  Hdf5Writer out = start_file(kResultsFormat);
  write_links(out, traffic.links, traffic.cycles);
  save(out, folder, result);
}

}  // namespace wafersim
