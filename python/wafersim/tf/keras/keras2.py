"""Prepares tf-keras."""

from functools import cache

from tf_keras.src import callbacks
from tf_keras.src.engine import compile_utils, training, training_v1
from tf_keras.src.mixed_precision.loss_scale_optimizer import (
    LossScaleOptimizer,
    LossScaleOptimizerV3,
)
from tf_keras.src.optimizers import optimizer, optimizer_v1
from tf_keras.src.optimizers.legacy.optimizer_v2 import OptimizerV2

from wafersim.tf.keras.calls import watch_callbacks, watch_calls, watch_own_updates
from wafersim.tf.keras.eager import replace_eager_functions
from wafersim.tf.keras.graph_mode import replace_graph_functions
from wafersim.tf.keras.origins import note_origins
from wafersim.tf.keras.steps.recorder import watch_loss, watch_optimizers


@cache
def watch_steps() -> None:
    watch_optimizers(optimizer._BaseOptimizer, optimizer.Optimizer, OptimizerV2)
    watch_optimizers(LossScaleOptimizer, LossScaleOptimizerV3, optimizer_v1.TFOptimizer)
    watch_loss(compile_utils.LossesContainer, "__call__")
    watch_loss(training.Model, "compute_loss")


def install() -> None:
    watch_steps()
    watch_calls(training.Model)
    watch_calls(training_v1.Model)
    watch_callbacks(callbacks.CallbackList)
    watch_own_updates(optimizer.Optimizer, OptimizerV2)
    replace_eager_functions(training.Model)
    replace_graph_functions()
    note_origins(training.Model, callbacks.Callback, optimizer._BaseOptimizer, OptimizerV2)
