#include "mapping/pipeline/lowering.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <utility>

#include "mapping/code/sram_allocation.h"
#include "mapping/lower/primitive.h"
#include "mapping/search/reduce_choice.h"

namespace wafersim {
namespace {

Program outline_of(const Floor& floor, const Sharing& sharing, const Timetable& timetable) {
  Program program{.grid = floor.size(), .sharing = sharing, .sweeps = empty_sweeps(timetable)};
  for (int stage = 0; stage < floor.stages(); ++stage)
    program.zones.push_back({floor.area_of(stage)});
  return program;
}

class PipelineLowering {
 public:
  PipelineLowering(const std::vector<Stage>& stages, const Floor& floor, const Sharing& sharing,
                   Probe& probe, const Chip& chip)
      : probe_(probe),
        groundwork_(probe.groundwork()),
        sharing_(sharing),
        dataflow_(groundwork_.dataflow),
        assembler_(dataflow_.tensors, outline_of(floor, sharing, groundwork_.timetable)),
        tactics_{probe.scratch_bytes(), ReduceChoice(groundwork_, chip)},
        stage_of_(dataflow_.primitives.size()),
        holders_(dataflow_.tensors.size()),
        latest_(stages.size()) {
    for (int stage = 0; stage < std::ssize(stages); ++stage) {
      zones_.emplace_back(assembler_, groundwork_, Grain{floor.area_of(stage), sharing.samples});
      for (const int id : stages[stage].primitives) stage_of_[id] = stage;
    }
  }

  Program lower(const PeSpec& pe) && {
    for (const int id : groundwork_.timetable.order) lower_one(id);
    Program program = std::move(assembler_).finish();
    program.dataflow = std::move(dataflow_);
    allocate_sram(program, pe, groundwork_.first_layer_alike);
    return program;
  }

 private:
  /// When something happened.
  struct Moment {
    int sweep = 0;
    int lag = 0;

    int lag_in(int now) const { return sweep == now ? lag : 0; }
  };

  void lower_one(int id) {
    Primitive& primitive = dataflow_.primitives[id];
    const int stage = stage_of_[id];
    ZoneTensors& zone = zones_[stage];
    const int sweep = groundwork_.timetable.sweep[id];
    Slot slot{sweep, latest_[stage].lag_in(sweep), primitive.layer};
    for_each_access(primitive,
                    [&](const Access& access) { house_if_variable(access.tensor, stage); });
    for (const Access& input : primitive.inputs) {
      if (holders_[input.tensor].empty()) continue;
      slot.lag = std::max(slot.lag, bring(input.tensor, stage, slot).lag_in(sweep));
    }
    latest_[stage] = {sweep, slot.lag};
    lower_primitive(primitive, probe_.effort(id, zone.grain(), sharing_).spread, zone, slot,
                    tactics_);

    for (const Access& output : primitive.outputs) {
      const Tensor& tensor = dataflow_.tensors[output.tensor];
      holders_[output.tensor] = {{stage, latest_[stage]}};
      if (tensor.lifetime != Lifetime::output) continue;
      const bool is_whole = tensor.batched || !slot.has_samples();
      zone.send_to_host(output.tensor, is_whole ? slot : Slot{sweep + 1, 0, slot.layer});
    }
  }

  /// A variable lives where it is updated. One that never is lives wherever it is read.
  void house_if_variable(TensorId tensor, int reader) {
    if (dataflow_.tensors[tensor].lifetime != Lifetime::variable) return;
    const int last = groundwork_.timetable.uses[tensor].back();
    const bool is_updated =
        std::ranges::count(dataflow_.primitives[last].outputs, tensor, &Access::tensor) > 0;
    const int stage = is_updated ? stage_of_[last] : reader;
    if (holders_[tensor].try_emplace(stage).second) zones_[stage].make_home(tensor);
  }

  /// From the nearest stage that has it, by way of those between. Only the newest micro-batch goes
  /// onwards within its round; any other takes a round for each stage. What all samples share goes
  /// once, before them. Returns when it arrived.
  Moment bring(TensorId tensor, int stage, Slot slot) {
    std::map<int, Moment>& holders = holders_[tensor];
    const auto distance = [&](const auto& holder) { return std::abs(holder.first - stage); };
    const bool batched = dataflow_.tensors[tensor].batched;
    if (!batched && slot.has_samples()) --slot.sweep;
    for (int from = std::ranges::min_element(holders, {}, distance)->first; from != stage;) {
      const int to = from + (stage > from ? 1 : -1);
      const int lag = holders[from].lag_in(slot.sweep);
      slot.lag = !batched || (lag == 0 && to > from) ? 0 : lag + 1;
      zones_[from].carry_to(zones_[to], tensor, slot);
      holders[to] = {slot.sweep, slot.lag};
      from = to;
    }
    return holders[stage];
  }

  Probe& probe_;
  const Groundwork& groundwork_;
  Sharing sharing_;
  Dataflow dataflow_;
  Assembler assembler_;
  Tactics tactics_;
  std::vector<ZoneTensors> zones_;
  std::vector<int> stage_of_;
  std::vector<std::map<int, Moment>>
      holders_;                 ///< For each tensor, the stages that have it, and since when.
  std::vector<Moment> latest_;  ///< Of each stage's last primitive.
};

}  // namespace

Program lower_to_pipeline(const std::vector<Stage>& stages, const Floor& floor,
                          const Sharing& sharing, Probe& probe, const Chip& chip) {
  return PipelineLowering(stages, floor, sharing, probe, chip).lower(chip.pe);
}

}  // namespace wafersim
