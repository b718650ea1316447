#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>

#include "pe/core/block_work.h"
#include "pe/core/pe_model.h"

namespace wafersim {
namespace {

double adds_per_cycle(Format format, const PeSpec& pe) { return pe.lanes * 2.0 / format.bytes(); }

double multiplies_per_cycle(Format a, Format b, Format sums, const PeSpec& pe) {
  if (wider(a, b).bytes() < kFloat32.bytes()) return adds_per_cycle(sums, pe);
  return std::min<double>(pe.float32_multipliers, adds_per_cycle(sums, pe));
}

/// Whether an operand in memory has a new element for each element of the work.
bool is_vector(const Operand& operand, const Box& block) {
  return !operand.is_stream() && elements_of(operand, block) == block.size();
}

using BufferPair = std::optional<std::pair<int, int>>;

/// The first two vectors among the operands.
BufferPair vector_pair(std::span<const Operand* const> operands, const Box& block) {
  const Operand* first = nullptr;
  for (const Operand* operand : operands) {
    if (operand == nullptr || !is_vector(*operand, block)) continue;
    // One read serves both sides of x * x.
    if (first != nullptr && first->id != operand->id) return std::pair(first->id, operand->id);
    first = operand;
  }
  return std::nullopt;
}

/// For each argument of a step, the input that it comes straight from, or null.
std::array<const Operand*, 3> inputs_of(const Step& step, const Instruction& instruction) {
  std::array<const Operand*, 3> inputs{};
  for (int i = 0; i < argument_count(step.function); ++i) {
    const Step& argument = instruction.expression.steps[step.arguments[i]];
    if (argument.function == Function::input) inputs[i] = &instruction.inputs[argument.parameter];
  }
  return inputs;
}

/// What a contraction or a reduction reads.
std::array<const Operand*, 3> terms_of(const Instruction& instruction) {
  return {instruction.inputs.data(), &instruction.inputs.back(),
          instruction.accumulates ? instruction.outputs.data() : nullptr};
}

/// The cycles for which an instruction holds the datapath. Each of its vector operations takes as
/// long as the slowest of its lanes, its SRAM traffic and its longest chain of dependent sums.
class DatapathTime {
 public:
  DatapathTime(const Code& code, const Instruction& instruction, const Box& block, const PeSpec& pe)
      : code_(code),
        instruction_(instruction),
        block_(block),
        pe_(pe),
        elements_(static_cast<double>(elements_issued(instruction, block))) {}

  double cycles() const {
    switch (instruction_.opcode) {
      case Opcode::contract: return product();
      case Opcode::map: return expression();
      case Opcode::reduce: return sums(joins());
      case Opcode::lookup: return lookup();
      case Opcode::copy:
      case Opcode::join:
      case Opcode::insert: break;
    }
    return transfer();
  }

  /// Of an instruction on the main thread.
  double sram_bytes() const {
    switch (instruction_.opcode) {
      case Opcode::contract:
      case Opcode::reduce: return bytes_of_sums();
      case Opcode::map: return bytes_of_expression();
      case Opcode::lookup: return bytes_in_one_pass(instruction_, block_);
      case Opcode::copy:
      case Opcode::join:
      case Opcode::insert: break;
    }
    return bytes_of_transfer();
  }

 private:
  // Elements a cycle.
  double adds(Format format) const { return adds_per_cycle(format, pe_); }
  double compares(Format format) const { return std::min<double>(pe_.compare_lanes, adds(format)); }
  double multiplies(Format operands, Format result) const {
    return multiplies_per_cycle(operands, operands, result, pe_);
  }
  double joins() const {
    return instruction_.combine == Combine::sum ? adds(kFloat32) : compares(kFloat32);
  }

  double operation(double width, double bytes, BufferPair reads) const {
    const bool clash = reads && same_bank(code_.buffers[reads->first].address,
                                          code_.buffers[reads->second].address, pe_);
    return std::ceil(
        std::max(elements_ / width * (clash ? 2 : 1), bytes / pe_.sram_bytes_per_cycle));
  }

  double bytes_of(const Operand& operand) const {
    return static_cast<double>(elements_in_reach(operand, block_) * operand.format.bytes());
  }

  double taken(const Operand& operand) const {
    return static_cast<double>(elements_taken(instruction_, operand, block_));
  }

  /// With few terms left, much of an operand meets none of them.
  double touched(double bytes, const Operand& operand) const {
    if (!instruction_.skipping.is_on()) return bytes;
    return std::min(bytes, elements_ * operand.format.bytes());
  }

  /// The PE's small cache holds what is used again, so each operand passes the SRAM once.
  double bytes_of_sums() const {
    const Operand& output = instruction_.outputs[0];
    double bytes = taken(output) * output.format.bytes();
    if (instruction_.accumulates) bytes = 2 * touched(bytes, output);
    for (const Operand& input : instruction_.inputs)
      bytes += input.is_stream() ? 0 : touched(bytes_of(input), input);
    return bytes;
  }

  double bytes_of_transfer() const {
    const int passes = 1 + joins_per_element(instruction_);
    return elements_ * (instruction_.inputs[0].format.bytes() +
                        passes * instruction_.outputs[0].format.bytes());
  }

  /// Each step of an expression works from memory to memory.
  double bytes_of(const Step& step) const {
    const std::array<const Operand*, 3> inputs = inputs_of(step, instruction_);
    double bytes = elements_ * step.format.bytes();
    for (int i = 0; i < argument_count(step.function); ++i) {
      const Step& argument = instruction_.expression.steps[step.arguments[i]];
      if (inputs[i] != nullptr) bytes += bytes_of(*inputs[i]);
      if (is_operation(argument)) bytes += elements_ * argument.format.bytes();
    }
    return bytes;
  }

  double bytes_of_expression() const {
    double bytes = 0;
    for (const Step& step : instruction_.expression.steps) {
      if (is_operation(step)) bytes += bytes_of(step);
    }
    return bytes;
  }

  double sums(double width) const {
    const double terms = elements_ / taken(instruction_.outputs[0]);
    return std::max(operation(width, bytes_of_sums(), vector_pair(terms_of(instruction_), block_)),
                    terms * pe_.dependent_cycles);
  }

  double product() const {
    const std::vector<Operand>& inputs = instruction_.inputs;
    const double width =
        multiplies_per_cycle(inputs[0].format, inputs[1].format, instruction_.sum_format, pe_);
    if (!inputs[1].is_stream() && !instruction_.skipping.is_on()) return sums(width);
    // Each streamed weight, or each result that is kept, has a vector of its own, whose last cycle
    // may be part empty.
    const double vectors = taken(skipped_operand(instruction_));
    return std::max(sums(width), vectors * std::ceil(elements_ / vectors / width));
  }

  /// Each index is held against both ends of the block, and then has its row added. Time never
  /// depends on values, so it pays for the row even if it lies outside.
  double lookup() const {
    const auto indices = static_cast<double>(elements_of(instruction_.inputs[0], block_));
    const auto places = static_cast<double>(block_.extent[instruction_.index_axis]);
    return std::ceil(2 * indices / compares(kFloat32)) +
           std::ceil(elements_ / places / adds(kFloat32));
  }

  /// A link of a chain adds to all that passes. A tile that gathers adds only what it keeps.
  double additions_on_the_way() const {
    const double passing = instruction_.opcode == Opcode::join ? elements_ : 0;
    if (!gathers(instruction_)) return passing;
    const Buffer& sums = code_.buffers[instruction_.outputs[0].id];
    const auto kept = static_cast<double>(element_count(sums.layout.block_shape(sums.shape)));
    return passing + std::min(elements_, kept / static_cast<double>(instruction_.turns_carried));
  }

  double transfer() const {
    const int additions = joins_per_element(instruction_);
    // Otherwise wavelets pass between the ramp and memory without the datapath.
    if (instruction_.in_background()) return additions_on_the_way() / joins();
    const Format from = instruction_.inputs[0].format;
    const Format to = instruction_.outputs[0].format;
    const double bytes = bytes_of_transfer();
    if (additions > 0) return operation(joins(), bytes, std::nullopt);
    return operation(from == to ? adds(to) : compares(wider(from, to)), bytes, std::nullopt);
  }

  double expression() const {
    double cycles = 0;
    for (const Step& step : instruction_.expression.steps) {
      if (!is_operation(step)) continue;
      const double width = width_of(step.function, widest_format(step, instruction_.expression));
      cycles +=
          operation(width, bytes_of(step), vector_pair(inputs_of(step, instruction_), block_));
    }
    return cycles;
  }

  double width_of(Function function, Format format) const {
    if (const auto count = multiply_adds_of(function, pe_))
      return multiplies(format, format) / *count;
    switch (function) {
      case Function::cast:
      case Function::not_finite:
      case Function::maximum:
      case Function::minimum:
      case Function::less:
      case Function::equal: return compares(format);
      default: return adds(format);
    }
  }

  const Code& code_;
  const Instruction& instruction_;
  const Box& block_;
  const PeSpec& pe_;
  double elements_;
};

/// A wafer's PE: a few lanes that work from memory to memory.
class DataflowPe final : public PeModel {
 public:
  double datapath_cycles(const Code& code, const Instruction& instruction, const Box& block,
                         const PeSpec& pe, UnitTiming /*timing*/) const override {
    return DatapathTime(code, instruction, block, pe).cycles();
  }

  DatapathUse datapath_use(const Code& code, const Instruction& instruction, const Box& block,
                           const PeSpec& pe) const override {
    return {DatapathTime(code, instruction, block, pe).sram_bytes()};
  }

  double peak_products(Format a, Format b, Format sums, const PeSpec& pe) const override {
    return multiplies_per_cycle(a, b, sums, pe);
  }
};

}  // namespace

const PeModel& dataflow_pe() {
  static const DataflowPe model;
  return model;
}

std::vector<std::pair<int, int>> read_side_by_side(const Instruction& instruction) {
  const Box block = padded_block(instruction);
  std::vector<std::pair<int, int>> pairs;
  const auto add = [&](const std::array<const Operand*, 3>& operands) {
    if (const BufferPair pair = vector_pair(operands, block)) pairs.push_back(*pair);
  };
  if (instruction.opcode == Opcode::contract || instruction.opcode == Opcode::reduce) {
    add(terms_of(instruction));
  }
  for (const Step& step : instruction.expression.steps) add(inputs_of(step, instruction));
  return pairs;
}

bool same_bank(int64_t address, int64_t other_address, const PeSpec& pe) {
  return (address / kBankBytes - other_address / kBankBytes) % pe.sram_banks == 0;
}

}  // namespace wafersim
