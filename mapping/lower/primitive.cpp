#include "mapping/lower/primitive.h"

#include <utility>

#include "mapping/lower/sum.h"

namespace wafersim {
namespace {

void lower_map(const Primitive& map, const Layout& work, ZoneTensors& zone, Slot slot) {
  Assembler& assembler = zone.assembler();
  Instruction instruction{
      .opcode = Opcode::map, .space = map.space, .work = work, .expression = map.expression};
  for (const auto& [tensor, axes, windows] : map.inputs) {
    const int buffer = zone.fetch(tensor, work.of_operand(map.space, axes, windows), slot);
    instruction.inputs.push_back(assembler.memory(buffer, axes, windows));
  }
  for (const Access& output : map.outputs) {
    instruction.outputs.push_back(assembler.memory(zone.buffer_for(output.tensor, work)));
  }
  const std::vector<Operand> outputs = instruction.outputs;
  CellRoutine routine(assembler, slot, work, map.space, {});
  routine.compute(std::move(instruction));
  std::move(routine).finish();
  for (const Operand& output : outputs) zone.settle(output.id, slot);
}

}  // namespace

void lower_primitive(Primitive& primitive, const Spread& spread, ZoneTensors& zone, Slot slot,
                     const Tactics& tactics) {
  const Layout work = zone.grain().layout_of(primitive.space, spread, slot.has_samples());
  switch (primitive.kind) {
    case Primitive::Kind::map: lower_map(primitive, work, zone, slot); break;
    case Primitive::Kind::move:
      zone.reshape(primitive.inputs[0].tensor, primitive.outputs[0].tensor, slot);
      break;
    case Primitive::Kind::contract:
    case Primitive::Kind::reduce:
    case Primitive::Kind::lookup: lower_sum(primitive, work, zone, slot, tactics); break;
  }
}

}  // namespace wafersim
