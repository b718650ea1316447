#include "mapping/pipeline/load.h"

#include <algorithm>

#include "mapping/code/code_space.h"
#include "mapping/plan/lines.h"

namespace wafersim {

double Load::cycles_over_samples() const {
  double total = 0;
  for (const auto& [sweep, part] : cycles) total += sweep % 2 == 1 ? part : 0;
  return total;
}

Load load_of(const PipelinePlan& plan, int number, int width, Probe& probe, const Chip& chip) {
  const Groundwork& groundwork = probe.groundwork();
  const Stage& stage = plan.stages[number];
  const Grain grain = plan.grain_of(width);
  Load load{.bytes = chip.pe.runtime_bytes};
  std::vector<int64_t> scratch;
  CodeSpace code(groundwork.first_layer_alike);
  for (const int id : stage.primitives) {
    const Effort& effort = probe.effort(id, grain, plan.sharing);
    load.cycles[groundwork.timetable.sweep[id]] += effort.cycles;
    const Primitive& primitive = groundwork.dataflow.primitives[id];
    code.add(primitive.layer, effort.operations, primitive.expression);
    scratch.push_back(effort.scratch_bytes);
  }

  std::vector<Stay> stays;
  for (const Stage::Guest& guest : stage.guests) {
    const Tensor& tensor = groundwork.dataflow.tensors[guest.stay.tensor];
    Stay& stay = stays.emplace_back(guest.stay);
    const int sweep = groundwork.timetable.sweep[stage.primitives[stay.first]];
    stay.copies = copies_over_sweeps(tensor, sweep, plan.sharing);
    if (tensor.batched) stay.copies = std::min<int64_t>(stay.copies, guest.rounds);
    if (guest.crosses) load.cycles[sweep] += cycles_to_carry(sample_bytes(tensor), grain, chip);
    if (guest.lasts || stay.copies > 1)
      stay = {stay.tensor, 0, static_cast<int>(scratch.size()) - 1, stay.copies};
  }
  load.bytes +=
      code.operations() * chip.pe.instruction_bytes + peak_of(stays, scratch, grain, groundwork);
  return load;
}

std::vector<Load> loads_of(const PipelinePlan& plan, Probe& probe, const Chip& chip) {
  std::vector<Load> loads;
  loads.reserve(plan.stages.size());
  for (int stage = 0; stage < plan.floor.stages(); ++stage)
    loads.push_back(load_of(plan, stage, plan.floor.area_of(stage).width, probe, chip));
  return loads;
}

int64_t bytes_at_home(TensorId id, const Grain& grain, const Groundwork& groundwork) {
  const Tensor& tensor = groundwork.dataflow.tensors[id];
  const Layout home = grain.layout_of(tensor.shape, groundwork.spreads.tensors[id], tensor.batched);
  return block_elements(home, tensor.shape) * tensor.format.bytes();
}

int64_t copies_over_sweeps(const Tensor& tensor, int first_sweep, const Sharing& sharing) {
  if (tensor.batched) return sharing.micro_batches;
  // Sums over several micro-batches are float32 until the last.
  const bool is_sum = sharing.micro_batches > 1 && first_sweep % 2 == 1;
  return is_sum ? kFloat32.bytes() / tensor.format.bytes() : 1;
}

int64_t most_bytes(const std::vector<Load>& loads) {
  return std::ranges::max_element(loads, {}, &Load::bytes)->bytes;
}

}  // namespace wafersim
