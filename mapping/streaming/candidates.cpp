#include "mapping/streaming/candidates.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <ranges>
#include <set>
#include <tuple>
#include <utility>

#include "base/units.h"
#include "fabric/bandwidth.h"
#include "mapping/streaming/lowering.h"

namespace wafersim {
namespace {

enum Axis : uint8_t { kWidth, kPanels, kRows, kSmallerShare, kThrift };

/// What becomes of activations until the backward pass.
struct Thrift {
  Recomputing recomputing;
  bool spills = false;
};
constexpr std::array<Thrift, 4> kThrifts{{{},
                                          {Recomputation{Stretches::long_ones}},
                                          {Recomputation{Stretches::long_ones}, true},
                                          {Recomputation{Stretches::short_ones}, true}}};

/// Steps down from the largest share of the batch that seems to fit, of about 7% each.
constexpr int kSmallerShares = 4;
/// With this many features in each column, a product takes longer than passing its sums on.
constexpr int64_t kLikelyFeatures = 8;

/// The widths of which 1, 2, 3 and ever more panels fit.
std::vector<int> panel_widths(int most) {
  std::vector<int> widths;
  for (int panels = 1; panels <= most; panels += std::max(panels / 4, 1))
    widths.push_back(most / panels);
  widths.push_back(1);
  widths.erase(std::unique(widths.begin(), widths.end()), widths.end());
  return widths;
}

/// Where the batched tensors lie between their uses. Places are the primitives' numbers.
struct Whereabouts {
  std::vector<Stay> stays;
  // Of the whole batch, by whether they come back within the sweep in which they left.
  double bytes_in_sweeps = 0;
  double bytes_past_sweeps = 0;
};

/// Where a map writes over a tensor that it is the last to read, only the larger takes room.
void overlay_in_maps(std::vector<Stay>& stays, const Dataflow& dataflow) {
  std::map<std::pair<TensorId, int>, Stay*> ending;
  for (Stay& stay : stays) ending[{stay.tensor, stay.last}] = &stay;
  for (Stay& made : stays) {
    const Primitive& map = dataflow.primitives[made.first];
    if (map.kind != Primitive::Kind::map ||
        std::ranges::count(map.outputs, made.tensor, &Access::tensor) == 0)
      continue;
    for (const Access& input : map.inputs) {
      if (!input.windows.empty() || input.axes != map.outputs[0].axes) continue;
      const auto spent = ending.extract({input.tensor, made.first});
      if (!spent) continue;
      if (dataflow.tensors[made.tensor].bytes() >= dataflow.tensors[input.tensor].bytes()) {
        --spent.mapped()->last;
      } else {
        ++made.first;
      }
      break;
    }
  }
}

Whereabouts whereabouts_of(const StreamingPlan& plan, const Groundwork& groundwork) {
  Whereabouts where;
  for (TensorId id = 0; id < std::ssize(groundwork.dataflow.tensors); ++id) {
    const std::vector<int>& uses = groundwork.timetable.uses[id];
    if (uses.empty() || groundwork.is_borrowed(id)) continue;
    where.stays.push_back({id, uses[0], uses[0]});
    for (const int use : uses | std::views::drop(1)) {
      if (waits_in_store(where.stays.back().last, use, plan, groundwork.timetable)) {
        const std::vector<int>& sweeps = groundwork.timetable.sweep;
        (sweeps[use] == sweeps[where.stays.back().last] ? where.bytes_in_sweeps
                                                        : where.bytes_past_sweeps) +=
            static_cast<double>(groundwork.dataflow.tensors[id].bytes());
        where.stays.push_back({id, use});
      }
      where.stays.back().last = use;
    }
  }
  overlay_in_maps(where.stays, groundwork.dataflow);
  return where;
}

class StreamingCandidates final : public Candidates {
 public:
  explicit StreamingCandidates(const MappingTask& task)
      : task_(task),
        variants_(task, Execution::weight_streaming),
        batch_(batch_size_of(task.dataflow)),
        widths_(panel_widths(task.most_tiles.width)),
        rows_(halvings(task.most_tiles.height)) {
    const Groundwork& groundwork = variants_.groundwork({});
    trains_ = groundwork.timetable.first_backward < std::ssize(task.dataflow.primitives);
    add_up_store(groundwork);
  }

  Cell size() const override {
    return {static_cast<int>(widths_.size()), static_cast<int>(halvings(widths_[0]).size()),
            static_cast<int>(rows_.size()), kSmallerShares,
            trains_ ? static_cast<int>(kThrifts.size()) : 1};
  }

  std::vector<Cell> starts() const override {
    const auto width = std::ranges::lower_bound(
        widths_, std::max<int64_t>(usual_terms() / kLikelyFeatures, 1), std::greater<>());
    std::vector<Cell> cells;
    // The best width and micro-batch depend on what is kept, so no climb gets from one to the next.
    for (int thrift = 0; thrift < std::min(size()[kThrift], 3); ++thrift) {
      cells.push_back({static_cast<int>(width - widths_.begin()), 0, 0, 0, thrift});
    }
    return cells;
  }

  std::optional<Estimate> estimate(const Cell& cell, SramBudget budget) override {
    const StreamingPlan plan = plan_of(cell, budget);
    const Whereabouts& where = whereabouts(cell, plan);
    const double spilled = where.bytes_past_sweeps +
                           where.bytes_in_sweeps / static_cast<double>(plan.sharing.micro_batches);
    if (static_cast<double>(store_bytes_) + spilled > store_capacity()) return std::nullopt;
    return estimate_of(plan, cell, budget);
  }

  Program build(const Cell& cell, SramBudget budget) override {
    Program program = lower_to_weight_streaming(
        plan_of(cell, budget), variants_.probe(recomputing_of(cell), budget), task_.chip);
    program.recomputes = program.dataflow.primitives.size() > task_.dataflow.primitives.size();
    return program;
  }

  std::optional<DoesNotFit> hopeless() const override {
    if (static_cast<double>(store_bytes_) <= store_capacity()) return std::nullopt;
    return DoesNotFit(
        fmt::format("the weights and their updates need {}, and the weight store has {}",
                    format_bytes(static_cast<double>(store_bytes_)),
                    format_bytes(store_capacity())),
        {.fix = "use a smaller model, or raise arch.io.store_bytes"});
  }

 private:
  using PlanKey = std::array<int64_t, 6>;

  double store_capacity() const {
    return static_cast<double>(task_.chip.io.store_bytes) * task_.options.systems;
  }

  static Recomputing recomputing_of(const Cell& cell) {
    return kThrifts[cell[kThrift]].recomputing;
  }

  /// The store's part is the same for all candidates, but tells how little a faster wafer may gain.
  void add_up_store(const Groundwork& groundwork) {
    std::set<int> layers;
    double traffic = 0;
    for (TensorId id = 0; id < std::ssize(task_.dataflow.tensors); ++id) {
      const Tensor& tensor = task_.dataflow.tensors[id];
      const std::vector<int>& uses = groundwork.timetable.uses[id];
      if (tensor.batched || uses.empty()) continue;
      store_bytes_ += tensor.bytes();
      traffic += static_cast<double>(tensor.bytes() * std::ssize(uses));
      if (tensor.lifetime == Lifetime::variable) layers.insert(tensor.layer);
    }
    const IoSpec& io = task_.chip.io;
    store_cycles_ = (traffic / io.store_bytes_per_second +
                     static_cast<double>(layers.size()) * io.store_layer_seconds) *
                    task_.chip.clock_hz;
  }

  /// The terms of a sum in the products that make activations, averaged over their work.
  int64_t usual_terms() const {
    double products = 0;
    double weighted = 0;
    for (const Primitive& primitive : task_.dataflow.primitives) {
      const Tensor& result = task_.dataflow.tensors[primitive.outputs[0].tensor];
      if (primitive.kind != Primitive::Kind::contract || !result.batched) continue;
      const auto work = static_cast<double>(element_count(primitive.space));
      products += work;
      weighted += work * std::log(work / static_cast<double>(element_count(result.shape)));
    }
    return products > 0 ? static_cast<int64_t>(std::exp(weighted / products)) : 1;
  }

  const Whereabouts& whereabouts(const Cell& cell, const StreamingPlan& plan) {
    const auto [known, is_new] =
        whereabouts_.try_emplace({cell[kThrift], plan.sharing.micro_batches > 1});
    if (is_new) known->second = whereabouts_of(plan, variants_.groundwork(recomputing_of(cell)));
    return known->second;
  }

  /// With micro-batches of at most so many samples, as even as can be.
  StreamingPlan plan_for(const Cell& cell, int64_t most_samples) {
    const int width = widths_[cell[kWidth]];
    const int64_t on_a_wafer = ceil_div(batch_, task_.options.systems);
    const int64_t panels =
        std::clamp<int64_t>((task_.most_tiles.width / width) >> cell[kPanels], 1, on_a_wafer);
    const int64_t on_a_panel = ceil_div(on_a_wafer, panels);
    const int64_t micro_batches = ceil_div(on_a_panel, std::max<int64_t>(most_samples, 1));
    const Grain roomy{{0, 0, width, static_cast<int>(rows_[cell[kRows]])},
                      ceil_div(on_a_panel, micro_batches)};
    const Size used = used_part(roomy, variants_.groundwork({}));
    return {
        .grain = {{0, 0, used.width, used.height}, roomy.samples},
        .sharing = {roomy.samples, micro_batches, static_cast<int>(panels), task_.options.systems},
        .spills = kThrifts[cell[kThrift]].spills};
  }

  /// Many cells come to the same plan, and each tries several.
  static PlanKey key_of(const StreamingPlan& plan, const Cell& cell) {
    return {cell[kThrift],        plan.grain.area.width,      plan.grain.area.height,
            plan.sharing.samples, plan.sharing.micro_batches, plan.sharing.panels};
  }

  int64_t bytes_of_tensors(const StreamingPlan& plan, const Cell& cell) {
    const auto [known, is_new] = tensor_bytes_.try_emplace(key_of(plan, cell));
    if (!is_new) return known->second;
    const Groundwork& groundwork = variants_.groundwork(recomputing_of(cell));
    return known->second = peak_of(whereabouts(cell, plan).stays,
                                   std::vector<int64_t>(groundwork.dataflow.primitives.size()),
                                   plan.grain, groundwork);
  }

  const Estimate& estimate_of(const StreamingPlan& plan, const Cell& cell, SramBudget budget) {
    const auto [known, is_new] =
        estimates_.try_emplace({key_of(plan, cell), budget.bytes, budget.is_frugal});
    if (is_new) known->second = new_estimate(plan, cell, budget);
    return known->second;
  }

  Estimate new_estimate(const StreamingPlan& plan, const Cell& cell, SramBudget budget) {
    Probe& probe = variants_.probe(recomputing_of(cell), budget);
    const Groundwork& groundwork = probe.groundwork();
    const std::vector<Primitive>& primitives = groundwork.dataflow.primitives;
    std::vector<const Effort*> efforts(primitives.size());
    std::vector<int64_t> scratch(primitives.size());
    double cycles = 0;
    int64_t code = 0;
    int64_t most_code = 0;
    int layer = 0;
    for (const int id : groundwork.timetable.order) {
      if (!groundwork.runs_on_wafer(id)) continue;
      const Effort*& effort = efforts[groundwork.first_alike[id]];
      if (effort == nullptr) effort = &probe.effort(id, plan.grain, plan.sharing);
      cycles += effort->cycles;
      scratch[id] = effort->scratch_bytes;
      if (std::exchange(layer, primitives[id].layer) != primitives[id].layer) code = 0;
      code += effort->operations * task_.chip.pe.instruction_bytes;
      most_code = std::max(most_code, code);
    }

    const Whereabouts& where = whereabouts(cell, plan);
    const double spilling = 2 * (where.bytes_in_sweeps + where.bytes_past_sweeps) /
                            plan.sharing.systems / kWaveletBytes *
                            FabricRates(task_.chip).host_cycles;
    return Estimate{.cycles = cycles * static_cast<double>(plan.sharing.micro_batches) + spilling +
                              store_cycles_,
                    .pes = plan.grain.area.area() * plan.sharing.panels,
                    .bytes = task_.chip.pe.runtime_bytes + most_code +
                             peak_of(where.stays, scratch, plan.grain, groundwork)};
  }

  StreamingPlan plan_of(const Cell& cell, SramBudget budget) {
    const Probe& probe = variants_.probe(recomputing_of(cell), budget);
    const int64_t room = budget.bytes - task_.chip.pe.runtime_bytes - probe.scratch_bytes() / 2;
    const auto tensors_fit = [&](int64_t samples) {
      return bytes_of_tensors(plan_for(cell, samples), cell) <= room;
    };
    StreamingPlan plan = plan_for(cell, batch_);
    if (!tensors_fit(batch_)) {
      const auto counts = std::views::iota(1, static_cast<int>(plan.sharing.samples));
      plan = plan_for(cell, std::ranges::partition_point(counts, tensors_fit) - counts.begin());
    }
    const auto shrink = [&] { plan = plan_for(cell, plan.sharing.samples * 14 / 15); };
    // The tensors are most of it, so a few steps make room for the code and the pieces too.
    for (int step = 0; step < kSmallerShares && plan.sharing.samples > 1 &&
                       estimate_of(plan, cell, budget).bytes > budget.bytes;
         ++step)
      shrink();
    for (int step = 0; step < cell[kSmallerShare]; ++step) shrink();
    return plan;
  }

  MappingTask task_;
  Variants variants_;
  int64_t batch_;
  std::vector<int> widths_;
  std::vector<int64_t> rows_;
  bool trains_ = false;
  int64_t store_bytes_ = 0;
  double store_cycles_ = 0;
  std::map<std::pair<int, bool>, Whereabouts> whereabouts_;
  std::map<PlanKey, int64_t> tensor_bytes_;
  std::map<std::tuple<PlanKey, int64_t, bool>, Estimate> estimates_;
};

}  // namespace

std::unique_ptr<Candidates> streaming_candidates(const MappingTask& task) {
  return std::make_unique<StreamingCandidates>(task);
}

}  // namespace wafersim
