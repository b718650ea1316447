"""The optimizer of a step of training."""

from typing import Any

import tensorflow as tf

from wafersim.errors import bad_input
from wafersim.tf.keras.steps.graph import StepGraph
from wafersim.tf.tracing import Optimizer


def unwrapped(optimizer: Any) -> Any:
    """Keras 2 puts an optimizer of TensorFlow 1 in a wrapper."""
    return optimizer.optimizer if type(optimizer).__name__ == "TFOptimizer" else optimizer


def has_schedule(optimizer: Any) -> bool:
    """Whether the rate of one that does not scale the loss is a function of the step."""
    settings = vars(optimizer)
    rate = settings.get("_hyper", {}).get("learning_rate", settings.get("_learning_rate"))
    is_decaying = settings.get("_initial_decay") and type(optimizer).__name__ != "Nadam"
    return bool(is_decaying) or callable(rate) or callable(settings.get("_lr"))


class Update(Optimizer):
    def __init__(self, step: StepGraph) -> None:
        super().__init__(unwrapped(step.optimizer))
        if step.clipping and any("clip" in key for key in self.keys["optimizer"]):
            raise bad_input("both the step and its optimizer clip the gradients", "leave one out")
        self.keys["optimizer"] |= step.clipping
        self._step = step
        self._has_schedule = has_schedule(self.inner)
        self._last_rate = 0.0

    def rate(self, iterations: int, may_have_been_set: bool) -> float:
        if self._has_schedule or may_have_been_set:
            self._last_rate = self.learning_rate(iterations, lambda x: self._step.read([x])[0])
        return self._last_rate

    def make_slots(self) -> None:
        """As its first update would. In a graph, Keras has done so."""
        inner, variables = self.inner, list(self._step.trainable)
        if not tf.executing_eagerly():
            return
        if hasattr(inner, "_create_all_weights"):
            inner._create_all_weights(variables)
        elif hasattr(inner, "_create_slots"):
            inner._create_slots(variables)
        elif not getattr(inner, "built", False):
            inner.build(variables)
