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

double MatrixCore::datapath_cycles(const Code& /*code*/, const Instruction& instruction,
                                   const Box& block, const PeSpec& pe, UnitTiming timing) const {
  const MatrixUnitSpec& units = pe.matrix;
  if (instruction.opcode != Opcode::contract ||
      !takes(units, instruction.inputs[0].format, instruction.inputs[1].format)) {
    return vector_unit_cycles(instruction, block, pe);
  }
  const ProductShape written = product_shape(instruction, block);
  if (units.takes_every_product) {
    if (!is_elementwise(instruction.inputs[0], instruction.inputs[1]))
      return matrix_cycles(written, units, timing);
    // The cells set this core's peak, however small the array is beside the lanes.
    return std::max(vector_unit_cycles(instruction, block, pe),
                    std::ceil(static_cast<double>(block.size()) / cells_of(units)));
  }

  const double as_written = matrix_cycles(written, units, UnitTiming::counted);
  const double exchanged = matrix_cycles(written.transposed(), units, UnitTiming::counted);
  const double on_lanes = vector_unit_cycles(instruction, block, pe);
  const double fastest = std::min({as_written, exchanged, on_lanes});
  if (timing == UnitTiming::counted || fastest == on_lanes) return fastest;
  return matrix_cycles(fastest == as_written ? written : written.transposed(), units, timing);
}

double MatrixCore::peak_products(Format a, Format b, Format sums, const PeSpec& pe) const {
  const MatrixUnitSpec& units = pe.matrix;
  const double on_lanes = vector_unit_products(wider(wider(a, b), sums), pe);
  if (!takes(units, a, b)) return on_lanes;
  return units.takes_every_product ? cells_of(units) : std::max(cells_of(units), on_lanes);
}

}  // namespace wafersim
