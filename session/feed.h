#pragma once

#include "graph/step_graph.h"
#include "session/data/dataset.h"
#include "session/workload/workload.h"
#include "sim/dataflow.h"

namespace wafersim {

/// Gives a step's input tensors their values, still unrounded. A short batch is padded. Throws
/// InputError if the batch does not suit the model.
void feed(const Workload& workload, const StepGraph& step, const Batch& batch,
          const StepState& state, TensorValues& values);

/// Throws InputError if the model cannot be trained on a batch that is padded.
void refuse_short_batch_if_mixed(const Model& model);

}  // namespace wafersim
