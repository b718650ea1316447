#include "mapping/streaming/lowering.h"

#include <algorithm>
#include <utility>

#include "mapping/code/sram_allocation.h"
#include "mapping/lower/primitive.h"
#include "mapping/search/reduce_choice.h"

namespace wafersim {
namespace {

/// A tensor that is needed again within this share of the step is not worth sending away.
constexpr int64_t kShortWait = 32;

Program outline_of(const StreamingPlan& plan, const Groundwork& groundwork) {
  const Rect& area = plan.grain.area;
  Program program{.execution = Execution::weight_streaming,
                  .grid = {area.width, area.height},
                  .sharing = plan.sharing,
                  .zones = {{area}},
                  .sweeps = empty_sweeps(groundwork.timetable)};
  for (const int id : groundwork.timetable.order) {
    if (!groundwork.runs_on_wafer(id))
      program.sweeps[groundwork.timetable.sweep[id]].store.push_back(id);
  }
  return program;
}

}  // namespace

bool waits_in_store(int from, int to, const StreamingPlan& plan, const Timetable& timetable) {
  if (plan.sharing.micro_batches > 1 && timetable.sweep[from] != timetable.sweep[to]) return true;
  return plan.spills && from < timetable.first_backward && to >= timetable.first_backward &&
         (to - from) * kShortWait > std::ssize(timetable.order);
}

Program lower_to_weight_streaming(const StreamingPlan& plan, Probe& probe, const Chip& chip) {
  const Groundwork& groundwork = probe.groundwork();
  const Timetable& timetable = groundwork.timetable;
  Dataflow dataflow = groundwork.dataflow;
  Assembler assembler(dataflow.tensors, outline_of(plan, groundwork));
  ZoneTensors zone(assembler, groundwork, plan.grain);
  const Tactics tactics{probe.scratch_bytes(), ReduceChoice(groundwork, chip)};
  std::vector<bool> host_has(dataflow.tensors.size());
  bool spills = false;

  for (const int id : timetable.order) {
    if (!groundwork.runs_on_wafer(id)) continue;
    Primitive& primitive = dataflow.primitives[id];
    const Slot slot{.sweep = timetable.sweep[id], .layer = primitive.layer};
    lower_primitive(primitive, probe.effort(id, plan.grain, plan.sharing).spread, zone, slot,
                    tactics);

    for_each_access(primitive, [&](const Access& access) {
      const TensorId tensor = access.tensor;
      if (!zone.has(tensor)) return;
      const std::vector<int>& uses = timetable.uses[tensor];
      const auto next = std::ranges::upper_bound(uses, id);
      const bool leaves = next != uses.end() && waits_in_store(id, *next, plan, timetable);
      if (!host_has[tensor] && (leaves || dataflow.tensors[tensor].lifetime == Lifetime::output)) {
        zone.send_to_host(tensor, slot);
        host_has[tensor] = true;
      }
      if (leaves) zone.forget(tensor);
      spills |= leaves;
    });
  }

  Program program = std::move(assembler).finish();
  program.dataflow = std::move(dataflow);
  program.spills = spills;
  allocate_sram(program, chip.pe);
  return program;
}

}  // namespace wafersim
