#include "pe/matrix/vector_unit.h"

#include <algorithm>
#include <cmath>

#include "pe/core/block_work.h"

namespace wafersim {
namespace {

int64_t lanes_of(Format format, const PeSpec& pe) {
  return ceil_div(format.bits(), pe.vector.lane_bits);
}

double register_lanes(const PeSpec& pe) { return 1.0 * pe.lanes * pe.vector.sublanes; }

/// A bit for each operand that changes along an axis.
uint64_t operands_along(const Instruction& instruction, int axis) {
  uint64_t bits = 0;
  for (const auto* operands : {&instruction.inputs, &instruction.outputs}) {
    for (const Operand& operand : *operands)
      bits = bits << 1 | (std::ranges::count(operand.axes, axis) > 0 ? 1 : 0);
  }
  return bits;
}

/// What lies across the lanes.
struct Row {
  int64_t elements = 1;
  bool is_summed = false;
};

/// The row that ends with an axis. It takes in the axes before it for as long as no operand can
/// tell them apart.
Row row_ending_with(int last, const Instruction& instruction, const Box& block) {
  const std::vector<int>& kept = instruction.outputs[0].axes;
  Row row{block.extent[last], std::ranges::count(kept, last) == 0};
  const uint64_t operands = operands_along(instruction, last);
  for (int axis = last - 1; axis >= 0; --axis) {
    if (block.extent[axis] == 1) continue;
    if (operands_along(instruction, axis) != operands) break;
    row.elements *= block.extent[axis];
  }
  return row;
}

/// The row that ends with an operand's last axis of more than one element.
Row row_of(const Operand& operand, const Instruction& instruction, const Box& block) {
  for (size_t i = operand.axes.size(); i-- > 0;) {
    const int axis = operand.axes[i];
    if (block.extent[axis] > 1) return row_ending_with(axis, instruction, block);
  }
  return {};
}

class VectorTime {
 public:
  VectorTime(const Instruction& instruction, const Box& block, const PeSpec& pe)
      : instruction_(instruction),
        block_(block),
        pe_(pe),
        elements_(ceil_div(block.size(), terms_per_issue(instruction))) {}

  double cycles() const {
    // DMA moves wavelets between the ramp and SRAM, and needs the lanes only to add.
    if (instruction_.in_background()) {
      return joins_per_element(instruction_) *
             static_cast<double>(elements_ * lanes_of(kFloat32, pe_)) / register_lanes(pe_) /
             pe_.vector.alus;
    }
    const double bytes = bytes_in_one_pass(instruction_, block_);
    return std::ceil(std::max(operation_cycles(), bytes / pe_.sram_bytes_per_cycle));
  }

 private:
  double operation_cycles() const {
    const std::vector<Operand>& inputs = instruction_.inputs;
    switch (instruction_.opcode) {
      case Opcode::contract: {
        const Format format =
            wider(wider(inputs[0].format, inputs[1].format), instruction_.sum_format);
        return std::min(sums(inputs[0], format, 2), sums(inputs[1], format, 2));
      }
      case Opcode::reduce: return sums(inputs[0], kFloat32, 1);
      case Opcode::map: return expression();
      case Opcode::lookup: return lookup();
      case Opcode::copy:
      case Opcode::join:
      case Opcode::insert: break;
    }
    return transfer();
  }

  /// The registers that so many elements fill, in rows that are padded.
  double registers(int64_t elements, int64_t row, Format format) const {
    const int64_t lanes = round_up(row * lanes_of(format, pe_), pe_.vector.lane_granule);
    const auto rows = static_cast<double>(ceil_div(elements, row));
    return std::ceil(rows * static_cast<double>(lanes) / register_lanes(pe_));
  }

  /// With a row of `operand` across the lanes. If that row is summed, each result's partial sums
  /// end up side by side, and are then reduced across the lanes.
  double sums(const Operand& operand, Format format, int operations) const {
    const Row row = row_of(operand, instruction_, block_);
    double cycles = operations * registers(elements_, row.elements, format) / pe_.vector.alus;
    if (row.is_summed) {
      const int64_t results = elements_of(instruction_.outputs[0], block_);
      cycles += static_cast<double>(ceil_div(results, pe_.vector.sublanes) *
                                    pe_.vector.lane_reduction_cycles);
    }
    return cycles;
  }

  double expression() const {
    const int64_t row = row_of(instruction_.outputs[0], instruction_, block_).elements;
    double operations = 0;
    for (const Step& step : instruction_.expression.steps) {
      if (!is_operation(step)) continue;
      const Format format = widest_format(step, instruction_.expression);
      operations +=
          multiply_adds_of(step.function, pe_).value_or(1) * registers(elements_, row, format);
    }
    return operations / pe_.vector.alus;
  }

  /// The scalar unit loads each index, while the lanes copy or add the row of the one before.
  double lookup() const {
    const int64_t indices = elements_of(instruction_.inputs[0], block_);
    const int64_t row = ceil_div(looked_up_elements(instruction_, block_), indices);
    const double row_cycles = registers(row, row, kFloat32) / pe_.vector.alus;
    return static_cast<double>(indices) * std::max<double>(row_cycles, pe_.issue_cycles);
  }

  double transfer() const {
    const Format format = wider(instruction_.inputs[0].format, instruction_.outputs[0].format);
    return std::max(joins_per_element(instruction_), 1) * registers(elements_, elements_, format) /
           pe_.vector.alus;
  }

  const Instruction& instruction_;
  const Box& block_;
  const PeSpec& pe_;
  int64_t elements_;
};

}  // namespace

double vector_unit_cycles(const Instruction& instruction, const Box& block, const PeSpec& pe) {
  return VectorTime(instruction, block, pe).cycles();
}

double vector_unit_products(Format format, const PeSpec& pe) {
  return register_lanes(pe) * pe.vector.alus / static_cast<double>(2 * lanes_of(format, pe));
}

}  // namespace wafersim
