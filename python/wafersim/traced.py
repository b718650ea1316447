"""A traced graph as a workload."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wafersim.errors import bad_input
from wafersim.flags import floats, set_keys
from wafersim.native import core
from wafersim.nodes import Graph, Input, Node
from wafersim.result import Floats


class TracedModel:
    """Raises an InputError that names each node that cannot be translated.

    `kind` is for the summary, such as "PyTorch module". `mode` is the one that is timed, though a
    device takes steps in any. `keys` are a workload's, dotted, such as `precision.policy`.
    """

    def __init__(self, graph: Graph, kind: str, mode: str, keys: Mapping[str, Any]) -> None:
        self.graph = graph
        self.mode = mode
        self.assumptions: list[str] = []  # The summary states them.
        translated = core.translate(graph)
        self.origins = translated.origins
        self._inputs = translated.inputs
        self._outputs = translated.outputs
        self._nodes = translated.nodes
        self.job = translated.job(graph.file, kind)
        outputs = [
            {"layer": made.layer, "loss": given.loss, "fetch": given.fetch}
            | ({} if given.weight == 1 else {"loss_weight": given.weight})
            for given, made in zip(graph.outputs, self._outputs, strict=True)
        ]
        set_keys(self.job, {"model.outputs": outputs, "data.batch_size": graph.batch})
        set_keys(self.job, {"run.mode": mode, "run.steps": 1, **keys})

    def nodes_of(self, layer: str) -> list[Node]:
        """Those whose work a layer does."""
        values = set(self._nodes.get(layer, []))
        return [node for node in self.graph.nodes if node.outputs[0] in values]

    def rows_of(self, inputs: Sequence[ArrayLike]) -> list[Floats]:
        """From all the graph's inputs to the model's, each with its samples first."""
        pairs = list(zip(self.graph.inputs, map(floats, inputs), strict=True))
        for declared, array in pairs:
            _check_shape(declared, array)
        counts = (
            array.shape[axis] for each, array in pairs if (axis := each.batch_axis) is not None
        )
        rows = next(counts, 1)
        return [_as_rows(*pairs[place], rows) for place in self._inputs]

    def output_of(self, number: int, rows: Floats) -> Floats:
        """From a model's output to the graph's, which is shorter if the batch is."""
        shape = list(self.graph.outputs[number].shape)
        before = self._outputs[number].before_batch
        if before == 0:
            return rows[:1].reshape(shape)
        axis = int(np.searchsorted(np.cumprod(shape), before, side="right"))
        shape[axis] = shape[axis] // self.graph.batch * len(rows)
        return rows.reshape(len(rows), before, -1).swapaxes(0, 1).reshape(shape)

    def row_size(self, number: int) -> int:
        """The elements of one of an output's rows."""
        size = math.prod(self.graph.outputs[number].shape)
        return size // self.graph.batch if self._outputs[number].before_batch else size

    def output_as_rows(self, number: int, output: ArrayLike, rows: int) -> Floats:
        """The reverse, for a gradient. An output that all samples share is divided among them."""
        before = self._outputs[number].before_batch
        if before == 0:
            return floats(np.tile(np.ravel(output), (rows, 1)) / rows)
        return floats(np.reshape(output, (before, rows, -1)).swapaxes(0, 1).reshape(rows, -1))


def _check_shape(declared: Input, array: Floats) -> None:
    expected = list(declared.shape)
    if declared.batch_axis is not None and array.ndim == len(expected):
        expected[declared.batch_axis] = array.shape[declared.batch_axis]
    if list(array.shape) != expected:
        raise bad_input(
            f"{declared.name} has the shape {list(array.shape)}, and the model was compiled for "
            f"{declared.shape}",
            "pad or cut every batch to one shape",
        )


def _as_rows(declared: Input, array: Floats, rows: int) -> Floats:
    if declared.batch_axis is None:
        return floats(np.broadcast_to(array, (rows, *array.shape)))
    return floats(np.moveaxis(array, declared.batch_axis, 0)) if declared.batch_axis else array
