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

bool suits(const MatrixUnitSpec& units, const Instruction& instruction) {
  return instruction.opcode == Opcode::contract &&
         takes(units, instruction.inputs[0].format, instruction.inputs[1].format);
}

/// Such as a sum of squares. Neither factor serves two terms, so it is no product of matrices.
bool is_elementwise(const Operand& left, const Operand& right) {
  return left.windows.empty() && right.windows.empty() &&
         std::ranges::is_permutation(left.axes, right.axes);
}

}  // namespace

std::optional<ProductShape> MatrixCore::matrix_work(const Instruction& instruction,
                                                    const Box& block, const PeSpec& pe) const {
  const MatrixUnitSpec& units = pe.matrix;
  if (!suits(units, instruction)) return std::nullopt;
  const ProductShape written = product_shape(instruction, block);
  if (units.takes_every_product) {
    if (is_elementwise(instruction.inputs[0], instruction.inputs[1])) return std::nullopt;
    return written;
  }
  const double as_written = matrix_cycles(written, units, UnitTiming::counted);
  const double exchanged = matrix_cycles(written.transposed(), units, UnitTiming::counted);
  if (vector_unit_cycles(instruction, block, pe) <= std::min(as_written, exchanged))
    return std::nullopt;
  return as_written <= exchanged ? written : written.transposed();
}

double MatrixCore::datapath_cycles(const Code& /*code*/, const Instruction& instruction,
                                   const Box& block, const PeSpec& pe, UnitTiming timing) const {
  const MatrixUnitSpec& units = pe.matrix;
  if (const auto shape = matrix_work(instruction, block, pe))
    return matrix_cycles(*shape, units, timing);
  const double on_lanes = vector_unit_cycles(instruction, block, pe);
  if (!units.takes_every_product || !suits(units, instruction)) return on_lanes;
  // The cells set this core's peak, however small the array is beside the lanes.
  return std::max(on_lanes, std::ceil(static_cast<double>(block.size()) / cells_of(units)));
}

DatapathUse MatrixCore::datapath_use(const Code& /*code*/, const Instruction& instruction,
                                     const Box& block, const PeSpec& pe) const {
  const auto shape = matrix_work(instruction, block, pe);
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
