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

StageCutter::StageCutter(Probe& probe, const Grain& usual, const Sharing& sharing)
    : groundwork_(probe.groundwork()),
      work_(groundwork_.dataflow.layers.size()),
      crossing_(work_.size() + 1) {
  const std::vector<Primitive>& primitives = groundwork_.dataflow.primitives;
  for (int id = 0; id < std::ssize(primitives); ++id) {
    if (!groundwork_.timetable.has_samples(id)) continue;
    work_[primitives[id].layer] += probe.effort(id, usual, sharing).cycles;
  }
  for (int layer = 0; layer < std::ssize(work_); ++layer) {
    if (work_[layer] > 0) working_layers_.push_back(layer);
  }

  for (TensorId id = 0; id < std::ssize(groundwork_.dataflow.tensors); ++id) {
    const Tensor& tensor = groundwork_.dataflow.tensors[id];
    const std::vector<int>& uses = groundwork_.timetable.uses[id];
    if (!tensor.batched || groundwork_.is_borrowed(id) || uses.empty()) continue;
    const auto [first, last] =
        std::ranges::minmax(uses, {}, [&](int use) { return primitives[use].layer; });
    crossing_[primitives[first].layer + 1] += static_cast<double>(tensor.bytes());
    crossing_[primitives[last].layer + 1] -= static_cast<double>(tensor.bytes());
  }
  std::partial_sum(crossing_.begin(), crossing_.end(), crossing_.begin());
}

std::vector<int> StageCutter::stage_of_layers(int stages) const {
  std::vector<double> work_before(work_.size() + 1);
  std::partial_sum(work_.begin(), work_.end(), work_before.begin() + 1);
  using Cut = std::vector<int>::const_iterator;
  const auto before = [&](Cut place) {
    return place == working_layers_.end() ? work_before.back() : work_before[*place];
  };
  // Of the places after `from` up to `last`, the one that best ends a stage with this much work.
  const auto best_cut = [&](Cut from, Cut last, double share) {
    const auto too_far = std::partition_point(
        from + 1, last, [&](int layer) { return work_before[layer] < before(from) + 2 * share; });
    return std::ranges::min_element(from + 1, too_far + 1, {}, [&](int layer) {
      return std::abs(work_before[layer] - before(from) - share) / share +
             kCrossingPenalty * std::log2(crossing_[layer] + 1);
    });
  };

  std::vector<Cut> cuts{working_layers_.begin()};
  for (int left = stages; left > 1; --left) {
    const double share = (work_before.back() - before(cuts.back())) / left;
    cuts.push_back(best_cut(cuts.back(), working_layers_.end() - (left - 1), share));
  }
  cuts.push_back(working_layers_.end());
  // Each cut was made without knowing the next, so let it even out the two stages beside it.
  std::vector<int> starts(work_.size());
  for (int cut = stages - 1; cut > 0; --cut) {
    cuts[cut] = best_cut(cuts[cut - 1], cuts[cut + 1] - 1,
                         (before(cuts[cut + 1]) - before(cuts[cut - 1])) / 2);
    starts[*cuts[cut]] = 1;
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return starts;
}

std::vector<Stage> StageCutter::cut(int count) const {
  const std::vector<int> stage_of_layer = stage_of_layers(count);
  std::vector<Stage> stages(count);
  for (size_t layer = 0; layer < work_.size(); ++layer)
    stages[stage_of_layer[layer]].work += work_[layer];
  add_guests(stages, stage_of_layer);
  return stages;
}

void StageCutter::add_guests(std::vector<Stage>& stages,
                             const std::vector<int>& stage_of_layer) const {
  const Dataflow& dataflow = groundwork_.dataflow;
  const Timetable& timetable = groundwork_.timetable;
  const auto stage_of = [&](int id) { return stage_of_layer[dataflow.primitives[id].layer]; };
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
      const bool awaits_gradient =
          first < timetable.first_backward && last >= timetable.first_backward;
      Stage::Guest guest{.stay = {id, places[first], places[last]},
                         .arrives = tensor.batched && first != timetable.uses[id][0]};
      if (tensor.batched && spans_sweeps) {
        guest.rounds = std::numeric_limits<int>::max();
      } else if (tensor.batched && awaits_gradient) {
        guest.rounds = 2 * (count - 1 - stage) + 1;
      }
      guest.lasts = tensor.lifetime == Lifetime::variable || visits.size() > 1 ||
                    (!tensor.batched && spans_sweeps);
      stages[stage].guests.push_back(guest);
    }
  }
}

}  // namespace wafersim
