#include "pe/core/activity.h"

#include <algorithm>

#include "pe/core/block_work.h"
#include "pe/core/pe_model.h"

namespace wafersim {
namespace {

void add_steps(const Expression& expression, double elements, const PeSpec& pe, Activity& lanes) {
  for (const Step& step : expression.steps) {
    if (!is_operation(step)) continue;
    const Format format = widest_format(step, expression);
    const int products = multiply_adds_of(step.function, pe).value_or(0);
    lanes.multiplies[format] += products * elements;
    if (step.function != Function::multiply) lanes.adds[format] += std::max(products, 1) * elements;
  }
}

/// A plain copy moves its elements without the adders.
void add_transfer(const Instruction& transfer, double elements, Activity& lanes) {
  const Format from = transfer.inputs[0].format;
  const Format to = transfer.outputs[0].format;
  if (const int joins = joins_per_element(transfer); joins > 0) {
    lanes.adds[transfer.sum_format] += joins * elements;
  } else if (from != to) {
    lanes.adds[wider(from, to)] += elements;
  }
}

void add_lookup(const Instruction& lookup, const Box& block, Activity& lanes) {
  const int64_t comparisons = 2 * elements_of(lookup.inputs[0], block);
  lanes.adds.wide += static_cast<double>(comparisons + looked_up_elements(lookup, block));
}

Activity operations_of(const Instruction& instruction, const Box& block, const PeSpec& pe,
                       bool on_matrix_unit) {
  const auto elements =
      static_cast<double>(elements_issued(instruction, block) * instruction.turns_carried);
  Activity activity;
  switch (instruction.opcode) {
    case Opcode::contract: {
      const Format factors = wider(instruction.inputs[0].format, instruction.inputs[1].format);
      (on_matrix_unit ? activity.matrix_products : activity.multiplies)[factors] = elements;
      if (!on_matrix_unit) activity.adds[instruction.sum_format] = elements;
      break;
    }
    case Opcode::map: add_steps(instruction.expression, elements, pe, activity); break;
    case Opcode::reduce: activity.adds[instruction.sum_format] = elements; break;
    case Opcode::lookup: add_lookup(instruction, block, activity); break;
    case Opcode::copy:
    case Opcode::join:
    case Opcode::insert: add_transfer(instruction, elements, activity); break;
  }
  return activity;
}

/// Of a stream that passes, a tile reads or writes only what it holds.
double streamed_bytes(const Code& code, const Instruction& transfer, const Box& block) {
  const int64_t elements = elements_issued(transfer, block);
  const auto held = [&](const Operand& operand) -> int64_t {
    if (operand.is_stream()) return 0;
    return std::min(elements * operand.format.bytes(), code.buffers[operand.id].slot_bytes);
  };
  int64_t bytes = 0;
  for (const Operand& input : transfer.inputs) bytes += held(input);
  for (const Operand& output : transfer.outputs)
    bytes += (gathers(transfer) ? 2 : 1) * held(output);
  return static_cast<double>(bytes * transfer.turns_carried);
}

}  // namespace

Activity activity_of(const Code& code, const Instruction& instruction, const PeSpec& pe) {
  const Box block = padded_block(instruction);
  const DatapathUse use = instruction.in_background()
                              ? DatapathUse{streamed_bytes(code, instruction, block)}
                              : model_of(pe).datapath_use(code, instruction, block, pe);
  Activity activity = operations_of(instruction, block, pe, use.on_matrix_unit);
  activity.sram_bytes = use.sram_bytes;
  return activity;
}

}  // namespace wafersim
