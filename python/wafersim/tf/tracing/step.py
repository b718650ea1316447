"""What a flow asks to have traced, and its program for one batch size."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from wafersim.tf.tracing.order import in_order
from wafersim.tf.tracing.origins import Origin
from wafersim.tf.tracing.program import Op, Program, Shape, Source, Tensor, constant, widened
from wafersim.tf.tracing.selections import Selections
from wafersim.tf.tracing.unfolding import Scope, may_write, producers

_OF_GRADIENTS = re.compile(r"(^|/)(gradients(_\d+)?|gradient_tape)/")


@dataclass(frozen=True)
class Step:
    """The arguments of `trace`."""

    inputs: Sequence[Any]
    shapes: Sequence[Shape]
    results: Sequence[Any]
    variables: Sequence[Any]
    trainable: Sequence[Any]
    effects: Sequence[Any]
    fixed: Sequence[tuple[Any, Any]]

    @property
    def graph(self) -> Any:
        return self.results[0].graph

    @property
    def batch(self) -> int:
        return next((shape[0] for shape in self.shapes if shape), 1)

    @property
    def is_batch_open(self) -> bool:
        shapes = (each.shape for each in self.inputs)
        return any(shape.rank is None or shape.as_list()[:1] == [None] for shape in shapes)

    def has_batch(self, number: int) -> bool:
        return self.shapes[number][:1] == (self.batch,)

    def unfold(self, batch: int) -> tuple[Program, list[Tensor]]:
        """The program, and the results in it."""
        program = Program(batch)
        known = self._variables()
        for tensor, value in self.fixed:
            known[handle_of(tensor).ref()] = constant(value, widened(tensor.dtype))
        for number, each in enumerate(self.inputs):
            known[handle_of(each).ref()] = self._input(number, program)
        scope = Scope(program, Selections(program), known)
        for outer, inner in getattr(self.graph, "captures", ()):
            if inner.ref() not in known:
                known[inner.ref()] = _captured(outer, scope)
        return program, scope.run(self.results, self._writing_ops())

    def _variables(self) -> dict[Any, Tensor]:
        """The caller's own objects come last, so that they stand for their handles."""
        found = [*getattr(self.graph, "variables", ()), *self.graph.get_collection("variables")]
        trainable = {handle_of(each).ref() for each in self.trainable}
        known = {}
        for each in (*found, *self.trainable, *self.variables):
            handle, shape = handle_of(each).ref(), tuple(map(int, each.shape))
            op = Op("Variable", [], {"variable": each, "trainable": handle in trainable}, Origin())
            known[handle] = op.output(shape, widened(dtype_of(each)), Source.WEIGHTS)
        return known

    def _input(self, number: int, program: Program) -> Tensor:
        shape, source = self.shapes[number], Source.STEP
        if self.has_batch(number):
            shape, source = (program.batch, *shape[1:]), Source.SAMPLES
        given = self.inputs[number]
        op = Op("Input", [], {"number": number, "name": given.name}, Origin())
        return program.remember(f"input {number}", op.output(shape, widened(given.dtype), source))

    def _writing_ops(self) -> list[Any]:
        """Those that a step runs and that may change a variable, but for the optimizer's."""
        last = [getattr(each, "op", each) for each in (*self.results, *self.effects)]
        last += getattr(self.graph, "control_outputs", ())
        run = in_order(last, lambda op: [*producers(op), *op.control_inputs])
        of_optimizer: set[Any] = set()
        for op in run:
            if _OF_GRADIENTS.search(op.name) or of_optimizer.intersection(producers(op)):
                of_optimizer.add(op)
        return [op for op in run if may_write(op) and op not in of_optimizer]


def handle_of(variable: Any) -> Any:
    """The tensor through which a graph reaches a variable. A tensor stands for itself."""
    if isinstance(variable, tf.Tensor):
        return variable
    return variable.handle if hasattr(variable, "handle") else variable.op.outputs[0]


def dtype_of(variable: Any) -> Any:
    return tf.as_dtype(variable.dtype).base_dtype


def _captured(outer: Any, scope: Scope) -> Tensor:
    if outer.ref() in scope.known or tf.is_symbolic_tensor(outer):
        return scope.run([outer], [])[0]
    if outer.dtype == tf.resource:  # Such as a lookup table.
        return Op("Resource", [], {"handle": outer}, Origin()).output((), tf.resource)
    return constant(np.asarray(outer), widened(outer.dtype))
