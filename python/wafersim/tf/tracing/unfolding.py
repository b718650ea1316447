"""From a TensorFlow graph to a flat program: calls are written out, and so are loops."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import tensorflow as tf

from wafersim.tf.tracing.lists import LIST_OPS
from wafersim.tf.tracing.order import in_order
from wafersim.tf.tracing.origins import Origin, unrounded_value
from wafersim.tf.tracing.program import Op, Program, Shape, Source, Tensor, constant, widened
from wafersim.tf.tracing.selections import Selections
from wafersim.tf.tracing.simplifying import WRITES, simplified

MOST_ROUNDS = 1024  # Of one loop.

# The value of a branch that TensorFlow 1's `Switch` does not take.
_DEAD = Op("Dead", [], {}, Origin()).output(None, tf.float32)


@dataclass
class Scope:
    """A graph, or one call of a function."""

    program: Program
    selections: Selections
    known: dict[Any, Tensor]  # By the `ref()` of TensorFlow's tensors.
    caller: Origin | None = None
    prefix: str = ""
    _done: set[Any] = field(default_factory=set)

    def run(self, results: Sequence[Any], effects: Sequence[Any]) -> list[Tensor]:
        for op in in_order([*self._makers(results), *effects], self._needs):
            if op not in self._done:
                self._done.add(op)
                for theirs, ours in zip(op.outputs, self._unfold(op), strict=False):
                    self.program.remember(self.prefix + theirs.name, ours)
                    self.known.setdefault(theirs.ref(), ours)
        return [self.known[each.ref()] for each in results]

    def call(self, op: Op, function: Any, inputs: Sequence[Tensor], round: int = 0) -> list[Tensor]:
        body = body_of(op.origin.op.graph, function.name)
        known = {theirs.ref(): ours for theirs, ours in zip(body.inputs, inputs, strict=True)}
        prefix = f"{self.prefix}{op.origin.op.name}.{round}/"
        scope = Scope(self.program, self.selections, known, op.origin, prefix)
        return scope.run(body.outputs, list(filter(may_write, body.get_operations())))

    def _makers(self, tensors: Sequence[Any]) -> list[Any]:
        return [each.op for each in tensors if each.ref() not in self.known]

    def _needs(self, op: Any) -> list[Any]:
        return self._makers([*op.inputs, *_pivots(op)])

    def _unfold(self, theirs: Any) -> list[Tensor]:
        origin = Origin(theirs, self.caller)
        if any(each.ref() not in self.known for each in theirs.inputs):
            fault = "in a loop of TensorFlow 1; call tf.compat.v1.enable_control_flow_v2() first"
            return self._opaque(Op(theirs.type, [], {}, origin), fault, Source.WEIGHTS)
        inputs = [self.known[each.ref()] for each in theirs.inputs]
        gates = [self.known.get(each.ref()) for each in _pivots(theirs)]
        if _DEAD in (*inputs, *gates) and theirs.type != "Merge":
            return [_DEAD] * len(theirs.outputs)
        if theirs.type == "Const":
            return [_constant_of(theirs)]
        if any(each.follows(Source.WEIGHTS) for each in inputs):
            self._settle_shapes(theirs, inputs)
        op = Op(theirs.type, inputs, _attributes(theirs), origin)
        try:
            if op.type in _CONTROL:
                return _CONTROL[op.type](self, op)
            if op.type in LIST_OPS:
                return LIST_OPS[op.type](self.program, op)
            return self.selections.outputs_of(op, simplified(self.program, op))
        except ValueError as error:
            return self._opaque(op, str(error).strip().partition("\n")[0])

    def _opaque(self, op: Op, fault: str, sources: Source = Source.NOTHING) -> list[Tensor]:
        """An op that the host can still run, if it needs no weight."""
        op.fault, op.outputs = fault, []
        for each in op.origin.op.outputs:
            op.output(self._declared_shape(each), widened(each.dtype), sources)
        return op.outputs

    def _declared_shape(self, theirs: Any) -> Shape | None:
        """An open first axis is taken for the batch."""
        if theirs.shape.rank is None:
            return None
        shape = theirs.shape.as_list()
        if shape[:1] == [None]:
            shape[0] = self.program.batch
        return None if None in shape else tuple(shape)

    def _settle_shapes(self, theirs: Any, inputs: Sequence[Tensor]) -> None:
        """Of what the host has made of text or sparse tensors, where it meets the weights."""
        for declared, x in zip(theirs.inputs, inputs, strict=True):
            is_hosts = x.fixed_shape is None and not x.follows(Source.WEIGHTS)
            if is_hosts and not self.selections.is_of_chosen_rows(x):
                self.program.set_shape(x, self._declared_shape(declared))


def producers(op: Any) -> list[Any]:
    return [each.op for each in op.inputs]


def may_write(op: Any) -> bool:
    calls = op.type in ("StatefulPartitionedCall", "If", "While", "Case")
    return op.type in WRITES or (calls and any(each.dtype == tf.resource for each in op.inputs))


def _pivots(op: Any) -> list[Any]:
    """What ties an op to its branch of a TensorFlow 1 `cond`, apart from its inputs."""
    identities = (each for each in op.control_inputs if each.type == "Identity")
    return [each.outputs[0] for each in identities if each.inputs[0].op.type == "Switch"]


def body_of(graph: Any, name: str) -> Any:
    while (function := graph._get_function(name)) is None:
        graph = graph.outer_graph
    return function.graph


def _constant_of(op: Any) -> Tensor:
    value = unrounded_value(op)
    dtype = widened(op.outputs[0].dtype)
    return constant(tf.make_ndarray(op.get_attr("value")) if value is None else value, dtype)


def _attributes(op: Any) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(plain, value))
        if isinstance(value, bytes):
            return value.decode(errors="replace")
        return widened(value) if isinstance(value, tf.DType) else value

    return {name: plain(op.get_attr(name)) for name in op.node_def.attr}


def _decided(condition: Tensor) -> int:
    if condition.value is None:
        raise ValueError("on a condition that is not constant; use tf.where")
    return int(condition.value.item()) if condition.value.ndim == 0 else int(condition.size > 0)


def _call(scope: Scope, op: Op) -> list[Tensor]:
    return scope.call(op, op.attributes["f"], op.inputs)


def _if(scope: Scope, op: Op) -> list[Tensor]:
    branch = "then_branch" if _decided(op.inputs[0]) else "else_branch"
    return scope.call(op, op.attributes[branch], op.inputs[1:])


def _case(scope: Scope, op: Op) -> list[Tensor]:
    branches, number = op.attributes["branches"], _decided(op.inputs[0])
    return scope.call(op, branches[number if 0 <= number < len(branches) else -1], op.inputs[1:])


def _while(scope: Scope, op: Op) -> list[Tensor]:
    state = list(op.inputs)
    for round in range(MOST_ROUNDS + 1):
        if not _decided(scope.call(op, op.attributes["cond"], state, -1)[0]):
            return state
        state = scope.call(op, op.attributes["body"], state, round)
    raise ValueError(f"with more than {MOST_ROUNDS:,} rounds")


def _switch(scope: Scope, op: Op) -> list[Tensor]:
    value, condition = op.inputs
    return [_DEAD, value] if _decided(condition) else [value, _DEAD]


def _merge(scope: Scope, op: Op) -> list[Tensor]:
    alive = [each for each in op.inputs if each is not _DEAD] or [_DEAD]
    if len(alive) > 1:
        raise ValueError("on a condition that is not constant; use tf.where")
    return [alive[0], constant(np.int32(op.inputs.index(alive[0])), tf.int32)]


_CONTROL: dict[str, Callable[[Scope, Op], list[Tensor]]] = {
    "PartitionedCall": _call,
    "StatefulPartitionedCall": _call,
    "If": _if,
    "StatelessIf": _if,
    "Case": _case,
    "StatelessCase": _case,
    "While": _while,
    "StatelessWhile": _while,
    "Switch": _switch,
    "RefSwitch": _switch,
    "Merge": _merge,
}
