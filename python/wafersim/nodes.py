"""What a tracer records: a graph of ONNX's operators, at the newest opset.

docs/importing.md lists the operators. A value is the name of an input, a stored array or a node's
output. All shapes are fixed and include the batch.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wafersim.places import Place, script_name

Value = str
Kind = Literal["f", "i", "b"]  # Real, whole or truth, by NumPy's letters.


@dataclass(frozen=True)
class Input:
    name: Value
    shape: Sequence[int]
    kind: Kind
    batch_axis: int | None


@dataclass(frozen=True)
class Stored:
    name: Value
    values: NDArray[Any]
    kind: Kind
    is_weight: bool = False
    trainable: bool = True
    l1: float = 0
    l2: float = 0


@dataclass(frozen=True)
class Node:
    op: str
    name: str
    inputs: Sequence[Value]
    outputs: Sequence[Value]
    attributes: Mapping[str, str | list[Any] | Stored]
    place: Place | None
    wide: bool

    @property
    def origin(self) -> str:
        return str(self.place or "")


@dataclass(frozen=True)
class Output:
    value: Value
    shape: Sequence[int]
    # As in a workload. With `weighted_sum`, an output with one number for each sample is the loss.
    loss: str | Mapping[str, Any] | None = None
    fetch: bool = False  # `Device.train` gives it too, which takes time on the host's link.
    weight: float = 1  # Of its loss.


def _constant(name: Value, values: ArrayLike) -> Stored:
    array = np.asarray(values)
    kinds: dict[str, Kind] = {"b": "b", "i": "i", "u": "i"}
    # The largest int64, with which a slice runs to the end, must survive as a double.
    elements = np.asarray(array, dtype=np.float64, order="C")
    kind = kinds.get(array.dtype.kind, "f")
    return Stored(
        name, np.asarray(elements.clip(-(2**53), 2**53)) if kind == "i" else elements, kind
    )


def _attribute(value: Any) -> str | list[Any] | Stored:
    if isinstance(value, str):
        return value
    if isinstance(value, np.ndarray):
        return _constant("", value)
    numbers = np.atleast_1d(value)
    return list((numbers.astype(int) if numbers.dtype == bool else numbers).tolist())


@dataclass
class Graph:
    batch: int
    file: str = field(default_factory=script_name)
    inputs: list[Input] = field(default_factory=list)
    stored: dict[Value, Stored] = field(default_factory=dict)
    nodes: list[Node] = field(default_factory=list)
    outputs: list[Output] = field(default_factory=list)

    def input(
        self, name: str, shape: Sequence[int], kind: Kind = "f", batch_axis: int | None = 0
    ) -> Value:
        """Without a batch axis, every sample gets all of it."""
        self.inputs.append(Input(name, [int(extent) for extent in shape], kind, batch_axis))
        return name

    def weight(
        self, name: str, values: ArrayLike, trainable: bool = True, l1: float = 0, l2: float = 0
    ) -> Value:
        """A parameter, or a moving statistic. Float32 `values` are not copied."""
        array = np.asarray(values, dtype=np.float32, order="C")
        self.stored[name] = Stored(name, array, "f", True, trainable, float(l1), float(l2))
        return name

    def constant(self, values: ArrayLike) -> Value:
        name = f"%constant{len(self.stored)}"
        self.stored[name] = _constant(name, values)
        return name

    def op(self, op: str, *inputs: Value, **options: Any) -> Value:
        """A node with one output. See `op_with_outputs`."""
        return self.op_with_outputs(1, op, *inputs, **options)[0]

    def op_with_outputs(
        self,
        count: int,
        op: str,
        *inputs: Value,
        name: str = "",
        place: Place | None = None,
        wide: bool = False,
        **attributes: Any,
    ) -> list[Value]:
        """Its layer is named after `name`. If `wide`, it computes in float32 under every policy.

        An empty input leaves one out. An attribute is a number, a list, a text, or a NumPy array
        where ONNX has a tensor.
        """
        outputs = [f"%{len(self.nodes)}.{number}" for number in range(count)]
        given = {key: _attribute(value) for key, value in attributes.items() if value is not None}
        self.nodes.append(Node(op, name or op.lower(), inputs, outputs, given, place, wide))
        return outputs
