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
  /// The product as the matrix units take it; nothing if the lanes do the work.
  std::optional<ProductShape> matrix_work(const Instruction& instruction, const Box& block,
                                          const PeSpec& pe) const;

  /// For all the units together, from the first operand to the last result.
  virtual double matrix_cycles(const ProductShape& shape, const MatrixUnitSpec& units,
                               UnitTiming timing) const = 0;
  /// Between them and SRAM, with float32 sums.
  virtual double matrix_bytes(const ProductShape& shape, const MatrixUnitSpec& units) const = 0;
};

}  // namespace wafersim
