#pragma once

#include <optional>

#include "pe/core/pe_model.h"
#include "pe/matrix/product_shape.h"

namespace wafersim {

/// A core with matrix units beside a vector unit. It chooses the unit for each instruction, as its
/// compiler would, and a model of it only says how long the matrix units take, and what they move.
class MatrixCore : public PeModel {
 public:
  double datapath_cycles(const Code& code, const Instruction& instruction, const Box& block,
                         const PeSpec& pe, UnitTiming timing) const final;
  DatapathUse datapath_use(const Code& code, const Instruction& instruction, const Box& block,
                           const PeSpec& pe) const final;
  double peak_products(Format a, Format b, Format sums, const PeSpec& pe) const final;

 private:
  /// Where an instruction runs, and its counted cycles there.
  struct Choice {
    std::optional<ProductShape> product;  ///< As the matrix units take it; nothing on the lanes.
    double cycles = 0;
  };
  Choice choose_unit(const Instruction& instruction, const Box& block, const PeSpec& pe) const;

  /// For all the units together, from the first operand to the last result.
  virtual double matrix_cycles(const ProductShape& shape, const MatrixUnitSpec& units,
                               UnitTiming timing) const = 0;
  /// Between them and SRAM, with float32 sums.
  virtual double matrix_bytes(const ProductShape& shape, const MatrixUnitSpec& units) const = 0;
};

}  // namespace wafersim
