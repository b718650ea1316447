#pragma once

#include "graph/step/step_graph.h"
#include "session/data/dataset.h"
#include "session/workload/workload.h"
#include "sim/dataflow.h"

namespace wafersim {

/// Gives a step's input tensors their values, still unrounded. A short batch is padded. Throws
/// InputError if the batch does not suit the model.
void feed(const Workload& workload, const StepGraph& step, const Batch& batch,
          const StepState& state, TensorValues& values);

/// The same in three parts. The gradients will be those of the loss times `loss_factor`.
void feed_inputs(const Workload& workload, const StepGraph& step, const Batch& batch,
                 TensorValues& values);
void feed_labels(const StepGraph& step, const Batch& batch, double loss_factor,
                 TensorValues& values);
void feed_scalars(const StepGraph& step, const StepState& state, TensorValues& values);

/// Throws InputError if the model cannot be trained on a batch that is padded.
void refuse_short_batch_if_mixed(const Model& model);

}  // namespace wafersim
