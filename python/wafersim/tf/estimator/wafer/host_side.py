"""The session in which TensorFlow makes the batches, and holds the variables between runs."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from wafersim.errors import bad_input
from wafersim.tf.estimator.standard.model_graph import ModelGraph
from wafersim.tf.estimator.walk import Tensor, Variable

Batch = list[Any]  # An array for each of `HostSide.inputs`.


def _check_checkpoint(model: ModelGraph, checkpoint: str | None) -> None:
    if checkpoint is None or model.spec.scaffold is not None:
        return
    stored = dict(tf.train.list_variables(checkpoint))
    whole = (each for each in model.variables if not each._save_slice_info)
    if unlike := [
        each.op.name for each in whole if stored.get(each.op.name) != each.shape.as_list()
    ]:
        raise bad_input(
            f"{checkpoint} is another model's: it lacks {unlike[0]}, or has it in another shape",
            "use a new model_dir; warm_start_from can take over the weights that fit",
        )


class HostSide:
    """`made` are tensors that it computes from each batch, as further inputs."""

    def __init__(self, model: ModelGraph, checkpoint: str | None, made: Sequence[Tensor]) -> None:
        self.model = model
        self.inputs = [*model.inputs, *made]
        scaffold = model.scaffold()
        _check_checkpoint(model, checkpoint)
        with model.graph.as_default():
            self.session = model.creator(scaffold, checkpoint).create_session()
        model.graph._unsafe_unfinalize()
        self.has_ended = False  # The data has.
        self.saver = scaffold.saver
        self._next_batch = self.session.make_callable(self.inputs)
        self._ahead: deque[Batch] = deque()
        self._assignments: dict[str, tuple[Any, Any]] = {}

    def batches(self) -> Iterator[Batch]:
        try:
            while True:
                yield self._ahead.popleft() if self._ahead else self._next_batch()
        except tf.errors.OutOfRangeError:
            self.has_ended = True

    def shapes(self) -> list[list[int]]:
        """Of a batch. It reads one only if the graph does not know them."""
        if all(each.shape.is_fully_defined() for each in self.inputs):
            return [each.shape.as_list() for each in self.inputs]
        if (first := next(self.batches(), None)) is None:
            raise bad_input("input_fn gives no batch", "give it at least a whole batch of rows")
        self._ahead.appendleft(first)
        return [list(np.shape(each)) for each in first]

    @property
    def step(self) -> int:
        return int(self.session.run(self.model.global_step))

    def assign(self, values: Iterable[tuple[Variable, ArrayLike]]) -> None:
        ops, feeds = [], {}
        for variable, value in values:
            given, op = self._assignment(variable)
            ops.append(op)
            feeds[given] = np.reshape(value, variable.shape.as_list())
        self.session.run(ops, feeds)

    def _assignment(self, variable: Variable) -> tuple[Any, Any]:
        if variable.name not in self._assignments:
            with self.model.graph.as_default():
                given = tf.compat.v1.placeholder(variable.dtype.base_dtype, variable.shape)
                self._assignments[variable.name] = given, tf.group(variable.assign(given))
        return self._assignments[variable.name]
