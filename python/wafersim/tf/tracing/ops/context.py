"""What a rule works with. It turns one of TensorFlow's ops into nodes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from wafersim.nodes import Graph, Value
from wafersim.tf.tracing.program import Op, Shape, Tensor
from wafersim.tf.tracing.refusals import Untranslatable

# A text is a value of the graph, and numbers become a constant.
Operand = Value | Tensor | float | Sequence[float] | NDArray[Any]


class Target(Protocol):
    graph: Graph
    training: bool

    def value(self, x: Tensor) -> Value: ...


@dataclass(frozen=True)
class Context:
    target: Target
    op: Op
    wide: bool

    def __getitem__(self, place: int) -> Tensor:
        return self.op.inputs[place]

    @property
    def shape(self) -> Shape:
        """Of the first output."""
        return self.op.outputs[0].shape

    def get(self, attribute: str, default: Any = None) -> Any:
        return self.op.attributes.get(attribute, default)

    def setting(self, place: int) -> Any:
        """An input that must be constant, as a number or as lists."""
        value = self[place].value
        if value is None:
            raise Untranslatable("with a setting that is not constant")
        return value.tolist()

    def value(self, operand: Operand) -> Value:
        if isinstance(operand, Value):
            return operand
        if isinstance(operand, Tensor):
            return self.target.value(operand)
        is_empty = isinstance(operand, Sequence) and not operand
        return self.target.graph.constant(np.zeros(0, int) if is_empty else operand)

    def node(self, op: str, *inputs: Operand, **attributes: Any) -> Value:
        return self.nodes(1, op, *inputs, **attributes)[0]

    def nodes(self, count: int, op: str, *inputs: Operand, **attributes: Any) -> list[Value]:
        """One node with so many outputs."""
        origin, values = self.op.origin, map(self.value, inputs)
        return self.target.graph.op_with_outputs(
            count, op, *values, name=origin.name, place=origin.place, wide=self.wide, **attributes
        )

    def reshape(self, x: Operand, shape: Sequence[int]) -> Value:
        return self.node("Reshape", x, list(shape), allowzero=1)

    def transpose(self, x: Operand, order: Sequence[int]) -> Value:
        if list(order) == sorted(order):
            return self.value(x)
        return self.node("Transpose", x, perm=list(order))

    def move_axis(self, x: Operand, rank: int, source: int, destination: int) -> Value:
        order = [axis for axis in range(rank) if axis != source % rank]
        order.insert(destination % rank, source % rank)
        return self.transpose(x, order)


Rule = Callable[[Context], Value | Sequence[Value]]


def same_as(operator: str, **attributes: Any) -> Rule:
    return lambda c: c.node(operator, *c.op.inputs, **attributes)
