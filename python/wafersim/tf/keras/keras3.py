"""Prepares Keras 3."""

from functools import cache

from keras import Model
from keras.src.callbacks import Callback, CallbackList
from keras.src.optimizers import LossScaleOptimizer
from keras.src.optimizers.base_optimizer import BaseOptimizer

from wafersim.tf.keras.calls import watch_callbacks, watch_calls, watch_own_updates
from wafersim.tf.keras.eager import replace_eager_functions
from wafersim.tf.keras.origins import note_origins
from wafersim.tf.keras.steps.recorder import watch_loss, watch_optimizers

_TRAINER = Model.__bases__[0]  # Its name differs between releases.


@cache
def watch_steps() -> None:
    watch_optimizers(BaseOptimizer, LossScaleOptimizer)
    watch_loss(_TRAINER, "compute_loss")


def install() -> None:
    watch_steps()
    watch_calls(_TRAINER)
    watch_callbacks(CallbackList)
    watch_own_updates(BaseOptimizer)
    replace_eager_functions(_TRAINER)
    note_origins(_TRAINER, Callback, BaseOptimizer)
