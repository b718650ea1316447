#include "pe/matrix/matrix_core.h"

#include <algorithm>

#include "pe/core/block_work.h"
#include "pe/matrix/vector_unit.h"

namespace wafersim {
namespace {

bool takes(const MatrixUnitSpec& units, Format a, Format b) {
  return 8 * wider(a, b).bytes() <= units.operand_bits;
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
  if (units.takes_every_product) return matrix_cycles(written, units, timing);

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
  const double on_units = 1.0 * units.count * units.rows * units.cols * std::max(units.depth, 1);
  return units.takes_every_product ? on_units : std::max(on_units, on_lanes);
}

}  // namespace wafersim
