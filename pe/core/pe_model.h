#pragma once

#include "pe/core/cost.h"

namespace wafersim {

/// Where one turn of an instruction runs, and what it reads and writes there.
struct DatapathUse {
  double sram_bytes = 0;
  bool on_matrix_unit = false;
};

/// The timing of one kind of datapath. Set-up, streams and control are the same for all kinds, and
/// values are those of `Datapath`. A model has no state: the chip's numbers come with each call.
class PeModel {
 public:
  virtual ~PeModel() = default;

  /// The cycles for which one turn of an instruction, on this block, holds the datapath.
  virtual double datapath_cycles(const Code& code, const Instruction& instruction, const Box& block,
                                 const PeSpec& pe, UnitTiming timing) const = 0;

  /// Of an instruction on the main thread.
  virtual DatapathUse datapath_use(const Code& code, const Instruction& instruction,
                                   const Box& block, const PeSpec& pe) const = 0;

  /// Multiply-adds a cycle. No instruction on these formats is faster.
  virtual double peak_products(Format a, Format b, Format sums, const PeSpec& pe) const = 0;
};

// One for each PeKind.
const PeModel& dataflow_pe();
const PeModel& systolic_pe();
const PeModel& cube_pe();

const PeModel& model_of(const PeSpec& pe);

}  // namespace wafersim
