#pragma once

#include "pe/systolic/folds.h"

namespace wafersim {

/// The numbers at an array's edges. Where a fold is padded they are 0.
class ArrayData {
 public:
  virtual ~ArrayData() = default;

  /// What a cell starts a fold with: its factor, or the sum so far if outputs are stationary.
  virtual float held(int64_t fold, int row, int col) = 0;
  /// The factor that flows east along a row.
  virtual float from_west(int64_t fold, int64_t step, int row) = 0;
  /// What flows down a column: the sum so far, or the other factor if outputs are stationary.
  virtual float from_north(int64_t fold, int64_t step, int col) = 0;
  /// A sum leaves a column. It is that of a step, or of a row if outputs are stationary.
  virtual void to_south(int64_t fold, int64_t step_or_row, int col, float sum) = 0;
};

/// Runs a systolic array cycle by cycle, until its last sum has left, and returns the cycles.
///
/// A cell hears only from its west and north neighbours, a cycle later, so each row and each column
/// is fed a cycle after the one before it. A controller starts each load and each fold as soon as
/// the first cell is ready. It is an error if two operands miss each other or a register is
/// overwritten. Without `data`, only the bits move that say which registers are full.
int64_t run_array(Folds folds, const MatrixUnitSpec& array, ArrayData* data = nullptr);

}  // namespace wafersim
