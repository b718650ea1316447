#include "mapping/pipeline/equal_stages.h"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "mapping/code/code_space.h"
#include "mapping/pipeline/load.h"

namespace wafersim {
namespace {

/// The SRAM of a stage that takes on more and more links.
class Knapsack {
 public:
  Knapsack(const Burdens& burdens, int64_t stages_to_the_end)
      : burdens_(burdens),
        in_flight_(std::min(stages_to_the_end, burdens.micro_batches)),
        code_(burdens.kind_of_layer) {}

  void add(int link) {
    const Burdens::Link& more = burdens_.links[link];
    data_bytes_ += more.lasting_bytes + in_flight_ * more.waiting_bytes;
    for (const auto& [primitive, count] : more.operations)
      code_.add(primitive->layer, count, primitive->expression);
  }
  int64_t bytes() const { return data_bytes_ + code_.operations() * burdens_.instruction_bytes; }

 private:
  const Burdens& burdens_;
  int64_t in_flight_;
  CodeSpace code_;
  int64_t data_bytes_ = 0;
};

/// The first link that a stage has room for, if it ends before the link `end`.
using Reach = std::function<int(int stage, int end)>;

/// From the last stage to the first, each takes all that it can do within `limit`.
std::optional<Cuts> cuts_within(const LayerChain& chain, int stages, double limit,
                                const Reach& reach) {
  const std::vector<double>& before = chain.work_before();
  const std::vector<double>& cut = chain.cut_before();
  Cuts cuts(stages + 1, chain.links());
  for (int stage = stages - 1; stage >= 0; --stage) {
    const int end = cuts[stage + 1];
    const double least_left = before[end] + cut[end] - limit;
    std::optional<int> best;
    for (int link = std::max(stage, reach(stage, end)); link < end; ++link) {
      if (best && before[link] >= before[*best] + cut[*best]) break;
      if (before[link] - cut[link] < least_left) continue;
      if (!best || before[link] + cut[link] < before[*best] + cut[*best]) best = link;
    }
    if (!best) return std::nullopt;
    cuts[stage] = *best;
  }
  return cuts[0] == 0 ? std::optional(std::move(cuts)) : std::nullopt;
}

std::optional<Cuts> bisect_time(const LayerChain& chain, int stages, const Reach& reach) {
  constexpr double kPrecision = 1.002;
  double too_fast = chain.work_before().back() / stages;
  double enough = 2 * (chain.work_before().back() + std::ranges::max(chain.cut_before()));
  std::optional<Cuts> best = cuts_within(chain, stages, enough, reach);
  while (best && enough > kPrecision * too_fast) {
    const double middle = (too_fast + enough) / 2;
    std::optional<Cuts> cuts = cuts_within(chain, stages, middle, reach);
    (cuts ? enough : too_fast) = middle;
    if (cuts) best = std::move(cuts);
  }
  return best;
}

}  // namespace

Burdens::Burdens(const LayerChain& chain, Probe& probe, const Grain& usual, const Sharing& sharing,
                 const PeSpec& pe)
    : links(chain.links()),
      kind_of_layer(probe.groundwork().first_layer_alike),
      instruction_bytes(pe.instruction_bytes),
      micro_batches(sharing.micro_batches) {
  const Groundwork& groundwork = probe.groundwork();
  const Timetable& timetable = groundwork.timetable;
  for (const int id : timetable.order) {
    links[chain.link_of(id)].operations.emplace_back(&groundwork.dataflow.primitives[id],
                                                     probe.effort(id, usual, sharing).operations);
  }
  std::vector<int64_t> bytes_of_kind(groundwork.first_tensor_alike.size());
  for (TensorId id = 0; id < std::ssize(bytes_of_kind); ++id) {
    if (timetable.uses[id].empty() || groundwork.is_borrowed(id)) continue;
    int64_t& bytes = bytes_of_kind[groundwork.first_tensor_alike[id]];
    if (bytes == 0) bytes = bytes_at_home(id, usual, groundwork);
    const Tensor& tensor = groundwork.dataflow.tensors[id];
    const int first = timetable.uses[id].front();
    const int last = timetable.uses[id].back();
    Link& link = links[chain.link_of(last)];
    if (timetable.sweep[first] != timetable.sweep[last] || tensor.lifetime == Lifetime::variable) {
      link.lasting_bytes += bytes * copies_over_sweeps(tensor, timetable.sweep[first], sharing);
    } else if (tensor.batched && awaits_gradient(first, last, timetable)) {
      link.waiting_bytes += bytes;
    }
  }
}

Cuts fastest_cuts(const LayerChain& chain, int stages) {
  return bisect_time(chain, stages, [](int /*stage*/, int /*end*/) { return 0; }).value();
}

std::optional<Cuts> cuts_that_fit(const LayerChain& chain, const Burdens& burdens,
                                  const Cuts& known, std::span<const int64_t> spare) {
  const int stages = static_cast<int>(spare.size());
  // What comes and goes within a stage is taken to stay as it is.
  std::vector<int64_t> room;
  for (int stage = 0; stage < stages; ++stage) {
    Knapsack held(burdens, stages - stage);
    for (int link = known[stage]; link < known[stage + 1]; ++link) held.add(link);
    room.push_back(held.bytes() + spare[stage]);
  }
  std::map<std::pair<int, int>, int> reaches;
  return bisect_time(chain, stages, [&](int stage, int end) {
    const auto [found, is_new] = reaches.try_emplace({stage, end}, end);
    int& first = found->second;
    for (Knapsack held(burdens, stages - stage); is_new && first > 0; --first) {
      held.add(first - 1);
      if (held.bytes() > room[stage]) break;
    }
    return first;
  });
}

}  // namespace wafersim
