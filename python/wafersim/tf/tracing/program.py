"""A step as a flat list of TensorFlow's ops, with fixed shapes and all constants folded.

It has no 16-bit types. An op remembers the one that it had, so constants are not rounded.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Flag, auto
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike, NDArray

from wafersim.tf.tracing import raw
from wafersim.tf.tracing.origins import Origin

Shape = tuple[int, ...]

_LONGEST_SETTING = 1024  # No larger constant decides a shape.
_REDUCTIONS = {"Sum", "Mean", "Max", "Min", "Prod", "All", "Any"}
# For each op, the operands that change nothing if they are this number.
_NEUTRAL = {
    "AddV2": (0, (0, 1)),
    "Sub": (0, (1,)),
    "Mul": (1, (0, 1)),
    "RealDiv": (1, (1,)),
}


class Source(Flag):
    """What a tensor follows from."""

    NOTHING = 0
    SAMPLES = auto()
    STEP = auto()  # An input without a batch axis, or a sum of data over the batch.
    WEIGHTS = auto()
    CHANCE = auto()


@dataclass(eq=False)
class Op:
    type: str
    inputs: Sequence["Tensor"]
    attributes: Mapping[str, Any]
    origin: Origin
    outputs: list["Tensor"] = field(default_factory=list)
    fault: str | None = None  # Why only TensorFlow can run it.

    def instead(self, type: str, inputs: Sequence["Tensor"], **attributes: Any) -> "Op":
        """Another way to this op's outputs."""
        return Op(type, inputs, attributes, self.origin, self.outputs)

    def output(self, shape: Shape | None, dtype: Any, sources: Source = Source.NOTHING) -> "Tensor":
        for each in self.inputs:
            sources |= each.sources
        self.outputs.append(Tensor(self, shape, dtype, sources))
        return self.outputs[-1]


@dataclass(eq=False)
class Tensor:
    op: Op
    fixed_shape: Shape | None  # None if it depends on the data.
    dtype: Any
    sources: Source
    value: NDArray[Any] | None = None
    key: str = ""  # It finds the same tensor in the program for another batch size.

    @property
    def shape(self) -> Shape:
        assert self.fixed_shape is not None
        return self.fixed_shape

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def number(self) -> float | None:
        """If it is a constant with the same number everywhere."""
        if self.value is None or self.value.size == 0 or self.value.dtype.kind not in "biuf":
            return None
        first = self.value.flat[0]
        return float(first) if (self.value == first).all() else None

    @property
    def is_numeric(self) -> bool:
        return bool(self.dtype.is_floating or self.dtype.is_integer or self.dtype.is_bool)

    def follows(self, source: Source) -> bool:
        return bool(self.sources & source)


@dataclass(frozen=True)
class Write:
    variable: Tensor
    value: Tensor
    origin: Origin


class Program:
    def __init__(self, batch: int) -> None:
        self.batch = batch
        self.writes: list[Write] = []
        self.by_key: dict[str, Tensor] = {}
        # TensorFlow infers the shapes in a graph that is never run.
        self._scratch = tf.Graph()
        self._stand_ins: dict[Tensor, Any] = {}

    def remember(self, key: str, tensor: Tensor) -> Tensor:
        self.by_key[key] = tensor
        tensor.key = tensor.key or key
        return tensor

    def set_shape(self, tensor: Tensor, shape: Shape | None) -> None:
        tensor.fixed_shape = shape
        self._stand_ins.pop(tensor, None)

    def apply(self, type: str, *inputs: Tensor, origin: Origin, **attributes: Any) -> Tensor:
        return self.add(Op(type, inputs, attributes, origin))[0]

    def add(self, op: Op) -> list[Tensor]:
        """Gives its outputs, which may be constants or earlier tensors. Raises a ValueError."""
        if not raw.is_stateful(op.type) and all(each.value is not None for each in op.inputs):
            return _folded(op)
        with self._scratch.as_default():
            try:
                made = raw.call(op.type, list(map(self._stand_in, op.inputs)), op.attributes)
            except (TypeError, AttributeError) as error:
                raise ValueError(error) from None
        for each in made:
            shape = tuple(each.shape.as_list()) if each.shape.is_fully_defined() else None
            is_random = raw.is_stateful(op.type) and not op.type.startswith("Lookup")
            output = op.output(shape, each.dtype, Source.CHANCE if is_random else Source.NOTHING)
            if output.sources & ~Source.STEP == Source.SAMPLES and self._pools_the_batch(op):
                output.sources = Source.STEP
            self._stand_ins[output] = each
        return _unchanged_operand(op) or op.outputs

    def _pools_the_batch(self, op: Op) -> bool:
        if op.type not in _REDUCTIONS or op.inputs[1].value is None:
            return False
        shape, axes = op.inputs[0].fixed_shape, op.inputs[1].value
        return bool(shape and shape[0] % self.batch == 0 and (axes % len(shape) == 0).any())

    def _stand_in(self, tensor: Tensor) -> Any:
        if tensor not in self._stand_ins:
            if tensor.value is not None and tensor.size <= _LONGEST_SETTING:
                made = tf.constant(tensor.value, tensor.dtype)
            else:
                made = tf.raw_ops.Placeholder(dtype=tensor.dtype, shape=tensor.fixed_shape)
            self._stand_ins[tensor] = made
        return self._stand_ins[tensor]


def constant(values: ArrayLike, dtype: Any = tf.float32) -> Tensor:
    array = np.asarray(values, dtype.as_numpy_dtype)
    tensor = Op("Const", [], {}, Origin()).output(array.shape, dtype)
    tensor.value = array
    return tensor


def widened(dtype: Any) -> Any:
    return tf.float32 if dtype.base_dtype in (tf.float16, tf.bfloat16) else dtype.base_dtype


def _folded(op: Op) -> list[Tensor]:
    with raw.eager_mode():
        try:
            given = [tf.constant(each.value, each.dtype) for each in op.inputs]
            made = raw.call(op.type, given, op.attributes)
            return [constant(each.numpy(), each.dtype) for each in made]
        except tf.errors.OpError as error:
            raise ValueError(error.message) from None


def _unchanged_operand(op: Op) -> list[Tensor]:
    number, places = _NEUTRAL.get(op.type, (0, ()))
    for place in places:
        other, shape = op.inputs[1 - place], op.outputs[0].fixed_shape
        if op.inputs[place].number == number and shape is not None and other.fixed_shape == shape:
            return [other]
    return []
