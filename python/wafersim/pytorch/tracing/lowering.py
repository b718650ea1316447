"""What the families of ops write a graph with."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import torch

from wafersim.nodes import Graph, Kind, Value
from wafersim.pytorch.tracing.trace import Call, Symbol, Trace

# Takes a `Lowering` and the op's own arguments, and gives the value of each result.
Lower = Callable[..., Value | Sequence[Value]]
Registered = TypeVar("Registered", bound=Lower)
LOWERINGS: dict[Any, Lower] = {}

_REPEATING = (torch.ops.aten.expand.default, torch.ops.aten.repeat.default)
_ONNX_TYPES = {"f": 1, "i": 7, "b": 9}


class Untranslatable(Exception):
    """A form of an op that has no lowering. The text follows its name: "with a divisor"."""


def lowers(*ops: Any) -> Callable[[Registered], Registered]:
    """Each is one overload, or stands for all of its overloads."""

    def register(lower: Registered) -> Registered:
        LOWERINGS.update(dict.fromkeys(ops, lower))
        return lower

    return register


def kind_of(dtype: torch.dtype) -> Kind:
    return "b" if dtype == torch.bool else "f" if dtype.is_floating_point else "i"


def array_of(tensor: torch.Tensor) -> Any:
    """It shares the tensor's elements, unless NumPy lacks their type."""
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy(force=True)


class Lowering:
    """Writes the nodes of one call.

    An operand is a symbol, the value of a node, None for one that is left out, or else a constant.
    """

    def __init__(self, graph: Graph, trace: Trace, values: dict[Symbol, Value], call: Call) -> None:
        self.graph = graph
        self.call = call
        self.result = call.results[0]
        self._trace = trace
        self._values = values
        module = call.place.module if call.place else ""
        has_weights = not trace.weights.keys().isdisjoint(call.operands)
        self._name = module if module and has_weights else f"{module}.{call.name}".lstrip(".")

    def op(self, op: str, *operands: Any, **attributes: Any) -> Value:
        return self.op_with_outputs(1, op, *operands, **attributes)[0]

    def op_with_outputs(
        self, count: int, op: str, *operands: Any, **attributes: Any
    ) -> list[Value]:
        inputs = map(self.value, operands)
        attributes.setdefault("wide", "loss" in self.call.name or "entropy" in self.call.name)
        attributes.update(name=self._name, place=self.call.place)
        return self.graph.op_with_outputs(count, op, *inputs, **attributes)

    def value(self, operand: Any) -> Value:
        if isinstance(operand, Symbol):
            return self._values[operand]
        if operand is None or isinstance(operand, str):
            return operand or ""
        return self.graph.constant(operand)

    def constant(self, symbol: Symbol) -> Any:
        """Its elements, or None if it is no constant."""
        tensor = self._trace.constants.get(symbol)
        return None if tensor is None else array_of(tensor)

    def repeated_axes(self, symbol: Symbol) -> list[int]:
        """Those along which a constant, or the result of `expand`, is known not to vary."""
        axes = [axis for axis, extent in enumerate(symbol.shape) if extent > 1]
        if (elements := self.constant(symbol)) is not None:
            return [axis for axis in axes if (elements == elements.take([0], axis)).all()]
        maker = self._trace.makers.get(symbol)
        if maker is None or maker.op not in _REPEATING:
            return []
        before = (1,) * symbol.rank + maker.operands[0].shape
        return [axis for axis in axes if before[axis - symbol.rank] == 1]

    def cast(self, operand: Any, kind: Kind | None = None) -> Value:
        """By default to the kind of the result."""
        kind = kind or kind_of(self.result.dtype)
        if not isinstance(operand, Symbol):
            return self.value(np.asarray(operand, {"f": float, "i": int, "b": bool}[kind]))
        if kind_of(operand.dtype) == kind:
            return self.value(operand)
        return self.op("Cast", operand, to=_ONNX_TYPES[kind])

    def reshape(self, operand: Any, shape: Sequence[int]) -> Value:
        return self.op("Reshape", operand, np.array(shape, int), allowzero=1)

    def slice(self, operand: Any, axis: int, start: int, end: int, step: int = 1) -> Value:
        return self.op("Slice", operand, [start], [end], [axis], [step])
