#include "pe/core/cost.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace wafersim {
namespace {

/// Elements a cycle.
struct Widths {
  const PeSpec& pe;

  double add(Format format) const { return pe.lanes * 2.0 / format.bytes(); }
  double compare(Format format) const { return std::min<double>(pe.compare_lanes, add(format)); }
  double multiply(Format operands, Format result) const {
    if (operands.bytes() < kFloat32.bytes()) return add(result);
    return std::min<double>(pe.float32_multipliers, add(result));
  }
  double join(Combine how) const { return how == Combine::sum ? add(kFloat32) : compare(kFloat32); }
};

Format wider(Format a, Format b) { return a.bytes() >= b.bytes() ? a : b; }

bool is_operation(const Step& step) {
  return step.function != Function::input && step.function != Function::constant;
}

double width_of(const Step& step, const Expression& expression, const Widths& widths) {
  Format format = step.format;
  for (int i = 0; i < argument_count(step.function); ++i) {
    format = wider(format, expression.steps[step.arguments[i]].format);
  }
  switch (step.function) {
    case Function::multiply: return widths.multiply(format, format);
    case Function::divide:
    case Function::sqrt: return widths.multiply(format, format) / widths.pe.divide_operations;
    case Function::random:
    case Function::exp:
    case Function::expm1:
    case Function::log:
    case Function::log1p:
    case Function::tanh:
    case Function::erf:
      return widths.multiply(format, format) / widths.pe.transcendental_operations;
    case Function::cast:
    case Function::not_finite:
    case Function::maximum:
    case Function::minimum:
    case Function::less:
    case Function::equal: return widths.compare(format);
    default: return widths.add(format);
  }
}

int64_t elements_of(const Operand& stream, const Box& block) {
  int64_t count = 1;
  for (const int axis : stream.axes) count *= block.extent[axis];
  return count;
}

double arithmetic_of(const Instruction& instruction, double elements, double wavelets_in,
                     const Widths& widths) {
  const std::vector<Operand>& inputs = instruction.inputs;
  switch (instruction.opcode) {
    case Opcode::contract: {
      const double width = widths.multiply(wider(inputs[0].format, inputs[1].format), kFloat32);
      // Each streamed weight starts a vector of its own, whose last cycle may be part empty.
      const double vectors = std::max(wavelets_in, 1.0);
      return vectors * std::ceil(elements / vectors / width);
    }
    case Opcode::map: {
      double cycles = 0;
      for (const Step& step : instruction.expression.steps) {
        if (!is_operation(step)) continue;
        cycles += std::ceil(elements / width_of(step, instruction.expression, widths));
      }
      return cycles;
    }
    case Opcode::reduce: return std::ceil(elements / widths.join(instruction.combine));
    case Opcode::join: return elements / widths.join(instruction.combine);
    case Opcode::copy:
    case Opcode::insert: break;
  }
  // Wavelets pass between the ramp and memory without the datapath.
  if (instruction.in_background()) return 0;
  const Format from = inputs[0].format;
  const Format to = instruction.outputs[0].format;
  return std::ceil(elements / (from == to ? widths.add(to) : widths.compare(wider(from, to))));
}

}  // namespace

Cost cost_of(const Instruction& instruction, const Box& block, const PeSpec& pe) {
  Cost cost;
  const auto count = [&](const Operand* stream, int64_t& wavelets) {
    if (stream == nullptr) return;
    cost.stream_elements = elements_of(*stream, block);
    wavelets = ceil_div(cost.stream_elements, stream->per_wavelet());
  };
  count(instruction.stream_in(), cost.wavelets_in);
  count(instruction.stream_out(), cost.wavelets_out);
  const auto wavelets_in = static_cast<double>(cost.wavelets_in);
  cost.arithmetic =
      arithmetic_of(instruction, static_cast<double>(block.size()), wavelets_in, Widths{pe});
  if (instruction.in_background()) {
    cost.setup = pe.launch_cycles;
  } else {
    cost.setup = pe.setup_cycles + (operation_count(instruction) - 1) * pe.issue_cycles;
    cost.dispatch = wavelets_in * pe.data_task_cycles;
  }
  return cost;
}

int operation_count(const Instruction& instruction) {
  const auto count = std::ranges::count_if(instruction.expression.steps, is_operation);
  return std::max(1, static_cast<int>(count));
}

PeSpec host_port_spec() { return {.background_threads = std::numeric_limits<int>::max()}; }

}  // namespace wafersim
