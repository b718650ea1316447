"""From a program to a graph of ONNX's operators. What is left over goes to the host."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from wafersim.nodes import Graph, Kind, Value
from wafersim.tf.tracing.idioms import Idioms
from wafersim.tf.tracing.ops import RULES
from wafersim.tf.tracing.ops.context import Context
from wafersim.tf.tracing.order import in_order
from wafersim.tf.tracing.precision import Precision
from wafersim.tf.tracing.program import Op, Source, Tensor
from wafersim.tf.tracing.refusals import Refusal, Untranslatable

_LEAVES = {"Const", "Input", "Variable"}


class Emission:
    """Its weights have names, but no values yet."""

    def __init__(
        self,
        idioms: Idioms,
        results: Sequence[Tensor],
        loss: Tensor | None,
        for_host: Collection[Op] = (),
    ) -> None:
        self.graph = Graph(idioms.program.batch)
        self.training = idioms.training
        self.fed: dict[Value, Tensor] = {}  # For each input of the graph.
        self.weights: dict[Value, Tensor] = {}
        self.constants: list[Tensor] = []
        self.refusals: list[Refusal] = []
        self._values: dict[Tensor, Value] = {}
        self._on_host: set[Tensor] = set()
        self._lost: set[Tensor] = set()

        ops = in_order(
            (idioms.maker(each) for each in results),
            lambda op: (idioms.maker(each) for each in op.inputs),
        )
        self.precision = Precision(ops, idioms.maker(loss) if loss else None)
        for op in ops:
            if op in for_host:
                self._on_host.update(op.outputs)
            elif op.type not in _LEAVES:
                self._emit(op)
        self.outputs = [self._output(each) for each in results]
        self._drop_the_unused()

    def value(self, x: Tensor) -> Value:
        if x not in self._values:
            self._values[x] = self._bring_in(x)
        return self._values[x]

    def _emit(self, op: Op) -> None:
        needs_weights = op.outputs[0].follows(Source.WEIGHTS)
        operands = [each for each in op.inputs if each.value is None]
        try:
            if not needs_weights and operands and self._on_host.issuperset(operands):
                raise Untranslatable
            made = self._translate(op)
            self._values.update(zip(op.outputs, made, strict=False))
        except Untranslatable as reason:
            if not needs_weights and op.type != "Placeholder":
                self._on_host.update(op.outputs)
                return
            follows_another = any(x in self._lost and x.fixed_shape is None for x in op.inputs)
            if not follows_another or not (op.type in RULES or op.fault):
                self.refusals.append(Refusal(f"{op.type} {reason}".strip(), op.origin))
            self._lost.update(op.outputs)

    def _translate(self, op: Op) -> Sequence[Value]:
        if op.fault is not None or op.type not in RULES:
            raise Untranslatable(op.fault or "")
        tensors = (*op.inputs, op.outputs[0])
        if any(each.fixed_shape is None for each in tensors):
            raise Untranslatable("with a shape that depends on the data")
        if others := [each.dtype.name for each in tensors if not each.is_numeric]:
            raise Untranslatable(f"of {others[0]}")
        made = RULES[op.type](Context(self, op, self.precision.is_wide(op)))
        return [made] if isinstance(made, Value) else made

    def _output(self, x: Tensor) -> Value:
        try:
            return self.value(x)
        except Untranslatable as reason:
            self.refusals.append(Refusal(f"a result {reason}", x.op.origin))
            return ""

    def _bring_in(self, x: Tensor) -> Value:
        if x in self._lost:
            return ""
        if x.fixed_shape is None or not x.is_numeric:
            raise Untranslatable("that is no array of numbers with a fixed shape")
        if x.value is not None:
            self.constants.append(x)
            return self._constant(x.value)
        if x.op.type == "Variable":
            name = _new_name(name_of(x), {*self.weights, *self.fed})
            self.weights[name] = x
            return name
        if x.op.type == "Input" or x in self._on_host:
            return self._input(x)
        raise Untranslatable(f"of a further output of {x.op.type}")

    def _constant(self, array: NDArray[Any]) -> Value:
        """An axis along which nothing changes is stored once, since it may be the batch."""
        compact = array
        for axis in range(array.ndim if array.size else 0):
            first = compact.take([0], axis)
            compact = first if (compact == first).all() else compact
        value = self.graph.constant(compact)
        if compact.shape == array.shape:
            return value
        return self.graph.op("Expand", value, self.graph.constant(array.shape))

    def _input(self, x: Tensor) -> Value:
        name = x.op.attributes["name"] if x.op.type == "Input" else x.key
        name = _new_name(name.removesuffix(":0"), {*self.weights, *self.fed})
        self.fed[name] = x
        kind: Kind = "f" if x.dtype.is_floating else "b" if x.dtype.is_bool else "i"
        batch = self.graph.batch
        if not x.shape or x.shape[0] % batch or not x.follows(Source.SAMPLES | Source.CHANCE):
            return self.graph.input(name, x.shape, kind, batch_axis=None)
        if x.shape[0] == batch:
            return self.graph.input(name, x.shape, kind)
        self.graph.input(name, (batch, x.size // batch), kind)
        return self.graph.op("Reshape", name, self.graph.constant(x.shape))

    def _drop_the_unused(self) -> None:
        """Such as what leads only to an op that the host has taken."""
        graph, used = self.graph, set(self.outputs)
        nodes = []
        for node in reversed(graph.nodes):
            if used.intersection(node.outputs):
                used.update(node.inputs)
                nodes.append(node)
        self.graph = replace(
            graph,
            nodes=nodes[::-1],
            inputs=[each for each in graph.inputs if each.name in used],
        )
        self.fed = {name: x for name, x in self.fed.items() if name in used}
        self.weights = {name: x for name, x in self.weights.items() if name in used}


def name_of(weight: Tensor) -> str:
    variable = weight.op.attributes["variable"]
    return str(getattr(variable, "path", variable.name).removesuffix(":0"))


def _new_name(stem: str, taken: Collection[str]) -> str:
    name, number = stem, 0
    while name in taken:
        number += 1
        name = f"{stem}_{number}"
    return name
