"""Cuts a step in two: the chip computes the model and its loss, and the host keeps the metrics."""

from typing import Any

import tensorflow as tf

from wafersim.errors import bad_input
from wafersim.tf.keras.steps.graph import StepGraph, ancestors, descendants
from wafersim.tf.tracing.simplifying import WRITES


class Cut:
    """The host is given the inputs that `data` numbers, the loss as `losses`, and the `fetches`."""

    def __init__(self, step: StepGraph, batch: int) -> None:
        self._step, self._batch = step, batch
        self._of_data = descendants(each.op for each in step.inputs)
        results = [each for each in tf.nest.flatten(step.results) if tf.is_tensor(each)]
        self._of_the_model = step.ops_of_model()
        self.losses: list[tf.Tensor] = []
        self.fetches: list[tf.Tensor] = []
        self._hosts_ops: set[tf.Operation] = set()
        self.host_effects = [each for each in step.effects if self._is_hosts(each)]
        self._weights = self._find_weights()
        self.weights = [each for handle, each in step.variables.items() if handle in self._weights]
        self._of_weights = descendants(self._weights)
        if step.mode == "predict":
            self.fetches = results
        else:
            self._on_chip = self._find_chips_ops(results)
            self._walk_back([*results, *self.host_effects])
        self.host_reads_weights = bool(self._hosts_ops & self._weights)
        self.data = [n for n, each in enumerate(step.inputs) if each.op in self._hosts_ops]

    def _is_hosts(self, effect: tf.Operation) -> bool:
        """Prints and metrics are, unlike moving statistics and the seeds of dropout."""
        if effect.type == "PrintV2":
            return True
        if effect in self._of_the_model:
            return False
        variables = [self._step.variables[each] for each in self._step.handles_of(effect)]
        if not variables:  # A graph lists no variable that it writes and never reads.
            return any(each.dtype == tf.resource for each in effect.inputs)
        if effect.type not in WRITES and any(each.trainable for each in variables):
            return False  # A function that holds layers.
        return not any(_is_statistic(each) or _is_seed(each) for each in variables)

    def _find_weights(self) -> set[tf.Operation]:
        step = self._step
        tallies = {handle for each in self.host_effects for handle in step.handles_of(each)}
        if changed := tallies & self._of_the_model:
            names = ", ".join(sorted(step.variables[handle].name for handle in changed))
            raise bad_input(
                f"{names}: the model assigns to it as it runs, and on the chip only the optimizer "
                "and batch normalization change variables",
                "do without that state, as in a stateful RNN, or set it from a callback",
            )
        return step.variables.keys() - tallies

    def _find_chips_ops(self, results: list[tf.Tensor]) -> set[tf.Operation]:
        """Those of the loss, and wherever else weights meet the batch."""
        wanted = ancestors([*results, *(t for op in self.host_effects for t in op.inputs)])
        meetings = [
            tensor
            for op in wanted
            if any(t.op in self._of_weights and t.op not in self._of_data for t in op.inputs)
            for tensor in op.outputs
            if self._has_batch_axis(tensor)
        ]
        return ancestors(meetings if self._step.loss is None else [self._step.loss, *meetings])

    def _has_batch_axis(self, tensor: tf.Tensor) -> bool:
        if tensor.op not in self._of_data or not tensor.shape.rank:
            return False
        rows = tensor.shape.as_list()[0]
        return rows is None or (rows == self._batch and tensor.dtype.is_floating)

    def _walk_back(self, waiting: list[Any]) -> None:
        """From what the host must compute, to the last values that the chip has."""
        loss, seen = self._step.loss, set()
        while waiting:
            wanted = waiting.pop()
            key = wanted.ref() if tf.is_tensor(wanted) else wanted
            if key in seen:
                continue
            seen.add(key)
            if not tf.is_tensor(wanted):
                self._hosts_ops.add(wanted)
                waiting.extend([*wanted.inputs, *wanted.control_inputs])
            elif loss is not None and _is_same(wanted, loss):
                self.losses.append(wanted)
            elif self._is_fetched(wanted):
                self.fetches.append(wanted)
            else:
                waiting.append(wanted.op)

    def _is_fetched(self, tensor: tf.Tensor) -> bool:
        is_chips = tensor.op in self._on_chip and tensor.op in self._of_weights
        return is_chips and self._has_batch_axis(tensor)


def _is_statistic(variable: Any) -> bool:
    return "moving_mean" in variable.name or "moving_variance" in variable.name


def _is_seed(variable: Any) -> bool:
    return "seed_generator" in variable.name or "StateVar" in variable.name


def _is_same(one: tf.Tensor, other: tf.Tensor) -> bool:
    """Keras 2 adds up the loss twice: for the gradients, and for the logs."""
    if one is other:
        return True
    a, b = one.op, other.op
    if a.type != b.type or a.op_def.is_stateful or a.type == "Placeholder":
        return False
    alike = (one.value_index, len(a.inputs)) == (other.value_index, len(b.inputs))
    return alike and a.node_def.attr == b.node_def.attr and all(map(_is_same, a.inputs, b.inputs))
