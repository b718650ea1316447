#include "pe/matrix/matrix_core.h"

#include <algorithm>
#include <cmath>

#include "pe/core/block_work.h"
#include "pe/matrix/vector_unit.h"

namespace wafersim {
namespace {

bool takes(const MatrixUnitSpec& units, Format a, Format b) {
  return 8 * wider(a, b).bytes() <= units.operand_bits;
}

double cells_of(const MatrixUnitSpec& units) {
  return 1.0 * units.count * units.rows * units.cols * std::max(units.depth, 1);
}

/// Such as a sum of squares. Neither factor serves two terms, so it is no product of matrices.
bool is_elementwise(const Operand& left, const Operand& right) {
  return left.windows.empty() && right.windows.empty() &&
         std::ranges::is_permutation(left.axes, right.axes);
}

}  // namespace

MatrixCore::Choice MatrixCore::choose_unit(const Instruction& instruction, const Box& block,
                                           const PeSpec& pe) const {
  const MatrixUnitSpec& units = pe.matrix;
  const auto on_lanes = [&] { return Choice{{}, vector_unit_cycles(instruction, block, pe)}; };
  const auto on_units = [&](const ProductShape& product) {
    return Choice{product, matrix_cycles(product, units, UnitTiming::counted)};
  };
  if (instruction.opcode != Opcode::contract ||
      !takes(units, instruction.inputs[0].format, instruction.inputs[1].format)) {
    return on_lanes();
  }
  const ProductShape written = product_shape(instruction, block);
  if (!units.takes_every_product) {
    return std::ranges::min({on_lanes(), on_units(written), on_units(written.transposed())}, {},
                            &Choice::cycles);
  }
  if (!is_elementwise(instruction.inputs[0], instruction.inputs[1])) return on_units(written);
  // The cells set this core's peak, however small the array is beside the lanes.
  const double at_peak = std::ceil(static_cast<double>(block.size()) / cells_of(units));
  return {{}, std::max(on_lanes().cycles, at_peak)};
}

double MatrixCore::datapath_cycles(const Code& /*code*/, const Instruction& instruction,
                                   const Box& block, const PeSpec& pe, UnitTiming timing) const {
  const auto [product, counted] = choose_unit(instruction, block, pe);
  if (timing == UnitTiming::counted || !product) return counted;
  return matrix_cycles(*product, pe.matrix, timing);
}

DatapathUse MatrixCore::datapath_use(const Code& /*code*/, const Instruction& instruction,
                                     const Box& block, const PeSpec& pe) const {
  const auto shape = choose_unit(instruction, block, pe).product;
  if (!shape) return {bytes_in_one_pass(instruction, block)};
  const int64_t earlier_sums = instruction.accumulates ? shape->results() : 0;
  return {.sram_bytes = matrix_bytes(*shape, pe.matrix) +
                        static_cast<double>(earlier_sums * kFloat32.bytes()),
          .on_matrix_unit = true};
}

double MatrixCore::peak_products(Format a, Format b, Format sums, const PeSpec& pe) const {
  const MatrixUnitSpec& units = pe.matrix;
  const double on_lanes = vector_unit_products(wider(wider(a, b), sums), pe);
  if (!takes(units, a, b)) return on_lanes;
  return units.takes_every_product ? cells_of(units) : std::max(cells_of(units), on_lanes);
}

}  // namespace wafersim
