"""The host computes each step's learning rate, by the script's own schedule."""

import tensorflow as tf

from wafersim.errors import bad_input
from wafersim.script.run import current
from wafersim.tf.estimator.wafer.host_side import HostSide
from wafersim.tf.estimator.walk import ancestors, place_of
from wafersim.tf.tracing.optimizers import Optimizer


class LearningRate:
    def __init__(self, optimizer: Optimizer, host: HostSide) -> None:
        self._optimizer, self._host = optimizer, host
        tensor = optimizer.rate_tensor
        needed = ancestors([] if tensor is None else [tensor])
        if needed & {each.op for each in host.model.inputs}:
            raise bad_input(
                f"{place_of(tensor.op)}: the learning rate depends on the batch",
                "make it a function of the global step",
            )
        self._reads_step = host.model.global_step.handle.op in needed
        is_set = any(map(current().options.value_of, ("optimizer", "optimizer.learning_rate")))
        of_keras = not isinstance(optimizer.inner, tf.compat.v1.train.Optimizer)
        self._may_change = not is_set and (of_keras if tensor is None else self._reads_step)
        self.last = self._at(host.step)

    def changed_to(self, step: int) -> float | None:
        """None if it is as it was."""
        if not self._may_change or (rate := self._at(step)) == self.last:
            return None
        self.last = rate
        return rate

    def _at(self, step: int) -> float:
        if self._reads_step:
            self._host.assign([(self._host.model.global_step, step)])
        return self._optimizer.learning_rate(step, self._host.session.run)
