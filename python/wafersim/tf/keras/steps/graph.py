"""What Keras would run in one step, as a TensorFlow graph."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import tensorflow as tf

# From the values of some tensors to the step's results.
HostFunction = Callable[[Sequence[Any]], Any]


@dataclass
class StepGraph:
    mode: str
    inputs: list[tf.Tensor]  # Labels and sample weights too.
    results: Any  # What Keras gets back: logs, or predictions.
    variables: Mapping[tf.Operation, Any]  # By their handles.
    effects: list[tf.Operation]
    # Makes the function that is given these tensors, and runs these effects.
    on_host: Callable[[list[tf.Tensor], list[tf.Operation]], HostFunction]
    read: Callable[[list[Any]], list[Any]]  # The values of variables.
    write: Callable[[list[tuple[Any, Any]]], None]
    loss: tf.Tensor | None = None
    outputs: Sequence[tf.Tensor] = ()  # The model's.
    optimizer: Any = None
    trainable: Sequence[Any] = ()
    clipping: Mapping[str, float] = field(default_factory=dict)  # That the step does itself.
    fixed: list[tuple[tf.Tensor, Any]] = field(default_factory=list)

    def ops_of_model(self) -> set[tf.Operation]:
        """And of its loss."""
        return ancestors(self.outputs if self.loss is None else [*self.outputs, self.loss])

    def handles_of(self, effect: tf.Operation) -> list[tf.Operation]:
        """Of the variables that it may change."""
        return [each.op for each in effect.inputs if each.op in self.variables]


def ancestors(tensors: Iterable[tf.Tensor]) -> set[tf.Operation]:
    """The ops that their values come from, their own included."""
    return _reached((each.op for each in tensors), lambda op: (each.op for each in op.inputs))


def descendants(ops: Iterable[tf.Operation]) -> set[tf.Operation]:
    return _reached(ops, lambda op: (user for each in op.outputs for user in each.consumers()))


def _reached(
    first: Iterable[tf.Operation], next_of: Callable[[tf.Operation], Iterable[tf.Operation]]
) -> set[tf.Operation]:
    waiting, seen = list(first), set()
    while waiting:
        if (op := waiting.pop()) not in seen:
            seen.add(op)
            waiting.extend(next_of(op))
    return seen
