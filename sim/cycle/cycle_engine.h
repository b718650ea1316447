#pragma once

#include "base/chip.h"
#include "fabric/parallelism.h"
#include "pe/arithmetic.h"
#include "sim/program.h"
#include "sim/timing.h"

namespace wafersim {

/// Runs one step cycle by cycle: every wavelet through every router, and every instruction.
/// `values` is read and written as by ValuesEngine::run. Throws Deadlock.
StepTiming run_by_cycle(const Program& program, const Chip& chip, TensorValues& values,
                        RandomKey key, Parallelism parallelism = {});

/// The same without values: no tensor and no SRAM is allocated, and only the first cell of each
/// routine runs, once.
StepTiming time_by_cycle(const Program& program, const Chip& chip, Parallelism parallelism = {});

}  // namespace wafersim
