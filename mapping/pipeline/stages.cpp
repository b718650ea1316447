#include "mapping/pipeline/stages.h"

#include <algorithm>
#include <boost/container/flat_map.hpp>
#include <cmath>
#include <limits>
#include <numeric>

namespace wafersim {
namespace {

/// A cut through twice the bytes is as bad as one that misplaces this share of a stage's work.
constexpr double kCrossingPenalty = 0.03;

}  // namespace

LayerChain::LayerChain(Probe& probe, const Grain& usual, const Sharing& sharing, const Chip& chip)
    : groundwork_(probe.groundwork()) {
  const Dataflow& dataflow = groundwork_.dataflow;
  std::vector<double> work(dataflow.layers.size());
  for (int id = 0; id < std::ssize(dataflow.primitives); ++id) {
    if (!groundwork_.timetable.has_samples(id)) continue;
    work[dataflow.primitives[id].layer] += probe.effort(id, usual, sharing).cycles;
  }
  for (const double cycles : work) {
    if (cycles > 0) work_before_.push_back(work_before_.back() + cycles);
    link_of_layer_.push_back(std::max(links() - 1, 0));
  }
  if (links() == 0) work_before_.push_back(0);

  bytes_across_.resize(work_before_.size());
  for (TensorId id = 0; id < std::ssize(dataflow.tensors); ++id) {
    const Tensor& tensor = dataflow.tensors[id];
    const std::vector<int>& uses = groundwork_.timetable.uses[id];
    if (!tensor.batched || groundwork_.is_borrowed(id) || uses.empty()) continue;
    const auto [first, last] = std::ranges::minmax(uses, {}, [&](int use) { return link_of(use); });
    bytes_across_[link_of(first) + 1] += sample_bytes(tensor);
    bytes_across_[link_of(last) + 1] -= sample_bytes(tensor);
  }
  std::partial_sum(bytes_across_.begin(), bytes_across_.end(), bytes_across_.begin());
  for (const int64_t bytes : bytes_across_)
    cut_before_.push_back(bytes > 0 ? cycles_to_carry(bytes, usual, chip) : 0);
}

Cuts LayerChain::even_cuts(int stages) const {
  // Of the links after `from` up to `last`, the one that best ends a stage with this much work.
  const auto best_cut = [&](int from, int last, double share) {
    const auto work_to = [&](int link) { return work_before_[link] - work_before_[from]; };
    const auto flaw = [&](int link) {
      return std::abs(work_to(link) - share) / share +
             kCrossingPenalty * std::log2(bytes_across_[link] + 1);
    };
    int best = from + 1;
    for (int link = best + 1; link <= last && work_to(link - 1) < 2 * share; ++link) {
      if (flaw(link) < flaw(best)) best = link;
    }
    return best;
  };

  Cuts cuts{0};
  for (int left = stages; left > 1; --left) {
    const double share = (work_before_.back() - work_before_[cuts.back()]) / left;
    cuts.push_back(best_cut(cuts.back(), links() - (left - 1), share));
  }
  cuts.push_back(links());
  // Each cut was made without knowing the next, so let it even out the two stages beside it.
  for (int cut = stages - 1; cut > 0; --cut) {
    cuts[cut] = best_cut(cuts[cut - 1], cuts[cut + 1] - 1,
                         (work_before_[cuts[cut + 1]] - work_before_[cuts[cut - 1]]) / 2);
  }
  return cuts;
}

std::vector<Stage> LayerChain::stages_of(const Cuts& cuts) const {
  std::vector<Stage> stages;
  std::vector<int> stage_of_link;
  for (int stage = 0; stage + 1 < std::ssize(cuts); ++stage) {
    stages.push_back({.work = work_before_[cuts[stage + 1]] - work_before_[cuts[stage]]});
    stage_of_link.resize(cuts[stage + 1], stage);
  }
  add_guests(stages, stage_of_link);
  return stages;
}

void LayerChain::add_guests(std::vector<Stage>& stages,
                            const std::vector<int>& stage_of_link) const {
  const Dataflow& dataflow = groundwork_.dataflow;
  const Timetable& timetable = groundwork_.timetable;
  const auto stage_of = [&](int id) { return stage_of_link[link_of(id)]; };
  std::vector<int> places(dataflow.primitives.size());
  for (const int id : timetable.order) {
    places[id] = static_cast<int>(stages[stage_of(id)].primitives.size());
    stages[stage_of(id)].primitives.push_back(id);
  }

  const int count = static_cast<int>(stages.size());
  // The first and the last use of a tensor on each stage.
  boost::container::flat_map<int, std::pair<int, int>> visits;
  for (TensorId id = 0; id < std::ssize(dataflow.tensors); ++id) {
    if (groundwork_.is_borrowed(id)) continue;
    const Tensor& tensor = dataflow.tensors[id];
    visits.clear();
    for (const int use : timetable.uses[id])
      visits.try_emplace(stage_of(use), use, use).first->second.second = use;

    for (const auto& [stage, visit] : visits) {
      const auto [first, last] = visit;
      const bool spans_sweeps = timetable.sweep[first] != timetable.sweep[last];
      Stage::Guest guest{.stay = {id, places[first], places[last]},
                         .crosses = tensor.batched && visits.size() > 1};
      if (tensor.batched && spans_sweeps) {
        guest.rounds = std::numeric_limits<int>::max();
      } else if (tensor.batched && awaits_gradient(first, last, timetable)) {
        guest.rounds = count - stage;
      }
      guest.lasts = tensor.lifetime == Lifetime::variable || visits.size() > 1 ||
                    (!tensor.batched && spans_sweeps);
      stages[stage].guests.push_back(guest);
    }
  }
}

double cycles_to_carry(int64_t bytes, const Grain& grain, const Chip& chip) {
  const auto wavelets = static_cast<double>(bytes * grain.samples) / kWaveletBytes;
  return wavelets / grain.area.height + cycles_to_launch(grain.area, Execution::pipeline, chip) +
         grain.area.width * cycles_per_link(chip);
}

}  // namespace wafersim
