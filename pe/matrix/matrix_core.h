#pragma once

#include "pe/core/pe_model.h"
#include "pe/matrix/product_shape.h"

namespace wafersim {

/// A core with matrix units beside a vector unit. It chooses the unit for each instruction, as its
/// compiler would, and a model of it only says how long the matrix units take.
class MatrixCore : public PeModel {
 public:
  double datapath_cycles(const Code& code, const Instruction& instruction, const Box& block,
                         const PeSpec& pe, UnitTiming timing) const final;
  double peak_products(Format a, Format b, Format sums, const PeSpec& pe) const final;

 private:
  /// For all the units together, from the first operand to the last result.
  virtual double matrix_cycles(const ProductShape& shape, const MatrixUnitSpec& units,
                               UnitTiming timing) const = 0;
};

}  // namespace wafersim
