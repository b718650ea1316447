"""Lets the optimizers of Keras 2.11 and later train in a `model_fn`."""

from collections.abc import Iterable
from typing import Any

import tensorflow as tf
from tf_keras.src.mixed_precision.loss_scale_optimizer import LossScaleOptimizerV3
from tf_keras.src.optimizers.optimizer import Optimizer

from wafersim.patching import around
from wafersim.tf.estimator.standard.model_graph import Function
from wafersim.tf.estimator.walk import Op, Tensor, Variable


def _apply_in_order(
    original: Function, optimizer: Any, pairs: Iterable[Any], *args: Any, **kwargs: Any
) -> Any:
    """They count on a `tf.function` to run their assignments, and to do so in order."""
    if tf.compat.v1.executing_eagerly_outside_functions() or tf.inside_function():
        return original(optimizer, pairs, *args, **kwargs)
    pairs = [(gradient, variable) for gradient, variable in pairs if gradient is not None]
    getattr(optimizer, "inner_optimizer", optimizer).build([variable for _, variable in pairs])

    def apply() -> Tensor:
        original(optimizer, pairs, *args, **kwargs)
        return tf.constant(True)

    return tf.function(apply, autograph=False)().op


def gradients_of(optimizer: Any, loss: Tensor, params: Iterable[Variable]) -> list[Tensor]:
    """Unscaled, if the optimizer scales the loss."""
    if not hasattr(optimizer, "get_scaled_loss"):
        return list(tf.gradients(loss, list(params)))
    scaled = tf.gradients(optimizer.get_scaled_loss(loss), list(params))
    return list(optimizer.get_unscaled_gradients(scaled))


def updates_of(optimizer: Any, loss: Tensor, params: Iterable[Variable]) -> list[Op]:
    params = list(params)
    pairs = zip(gradients_of(optimizer, loss, params), params, strict=True)
    return [optimizer.apply_gradients([pair for pair in pairs if pair[0] is not None])]


def supply_graph_training() -> None:
    for kind in (Optimizer, LossScaleOptimizerV3):
        around(kind, "apply_gradients")(_apply_in_order)
        kind.get_gradients, kind.get_updates = gradients_of, updates_of
