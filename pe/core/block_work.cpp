#include "pe/core/block_work.h"

#include <algorithm>
#include <cstdlib>

namespace wafersim {

Format wider(Format a, Format b) { return a.bytes() >= b.bytes() ? a : b; }

bool is_operation(const Step& step) {
  return step.function != Function::input && step.function != Function::constant;
}

Format widest_format(const Step& step, const Expression& expression) {
  Format format = step.format;
  for (int i = 0; i < argument_count(step.function); ++i)
    format = wider(format, expression.steps[step.arguments[i]].format);
  return format;
}

std::optional<int> multiply_adds_of(Function function, const PeSpec& pe) {
  switch (function) {
    case Function::multiply: return 1;
    case Function::divide:
    case Function::sqrt: return pe.divide_operations;
    case Function::random:
    case Function::exp:
    case Function::expm1:
    case Function::log:
    case Function::log1p:
    case Function::tanh:
    case Function::erf: return pe.transcendental_operations;
    default: return std::nullopt;
  }
}

int64_t elements_of(const Operand& operand, const Box& block) {
  int64_t count = 1;
  for (const int axis : operand.axes) count *= block.extent[axis];
  return count;
}

int64_t elements_in_reach(const Operand& operand, const Box& block) {
  int64_t count = elements_of(operand, block);
  for (const Window& window : operand.windows) {
    const int64_t places = block.extent[operand.axes[window.axis]];
    const int64_t taps = window.tap == Window::kNoTap ? 1 : block.extent[window.tap];
    const int64_t span = window.stride * (places - 1) + std::abs(window.dilation) * (taps - 1);
    count = count / places * (span / window.divisor + 1);
  }
  return count;
}

Box padded_block(const Instruction& instruction) {
  Box block = Box::whole(instruction.space);
  for (const Split& split : instruction.work.splits) {
    if (split.axis != Split::kFirstCopy) block.extent[split.axis] = split.extent();
  }
  return block;
}

int64_t terms_per_issue(const Instruction& instruction) {
  if (instruction.opcode == Opcode::map) return 1;
  int64_t most = 1;
  for (const Operand& input : instruction.inputs) most = std::max(most, spacing_of(input.windows));
  return most;
}

const Operand& skipped_operand(const Instruction& instruction) {
  const Operand* in = instruction.stream_in();
  return in != nullptr ? *in : instruction.outputs[0];
}

int64_t elements_taken(const Instruction& instruction, const Operand& operand, const Box& block) {
  const bool skips = instruction.skipping.is_on() &&
                     (operand.is_stream() || &operand == &skipped_operand(instruction));
  return skips ? instruction.skipping.elements : elements_of(operand, block);
}

int64_t elements_issued(const Instruction& instruction, const Box& block) {
  int64_t count = block.size();
  if (instruction.skipping.is_on()) {
    count =
        count / elements_of(skipped_operand(instruction), block) * instruction.skipping.elements;
  }
  return ceil_div(count, terms_per_issue(instruction));
}

int64_t looked_up_elements(const Instruction& lookup, const Box& block) {
  return elements_issued(lookup, block) / block.extent[lookup.index_axis];
}

double bytes_in_one_pass(const Instruction& instruction, const Box& block) {
  const auto bytes_of = [&](const Operand& operand) {
    const bool is_read_straight = operand.axes.empty() && instruction.opcode >= Opcode::copy;
    int64_t count =
        is_read_straight ? elements_issued(instruction, block) : elements_in_reach(operand, block);
    if (instruction.opcode == Opcode::lookup)
      count = std::min(count, looked_up_elements(instruction, block));
    return operand.is_stream() ? 0 : static_cast<double>(count * operand.format.bytes());
  };
  const int passes = instruction.accumulates || gathers(instruction) ? 2 : 1;
  double total = 0;
  for (const Operand& input : instruction.inputs) total += bytes_of(input);
  for (const Operand& output : instruction.outputs) total += passes * bytes_of(output);
  return total;
}

}  // namespace wafersim
