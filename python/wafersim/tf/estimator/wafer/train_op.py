"""A `train_op` as a loss and an optimizer. What it does besides is refused."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from wafersim.errors import Error, bad_input
from wafersim.places import Place
from wafersim.tf.estimator.standard.model_graph import ModelGraph
from wafersim.tf.estimator.wafer.gradients import Treatment, treatment_between
from wafersim.tf.estimator.wafer.record import Derivative, Record, Update
from wafersim.tf.estimator.walk import (
    Op,
    Tensor,
    Variable,
    ancestors,
    influenced_by,
    is_write,
    place_of,
    uncast,
)
from wafersim.tf.tracing.step import handle_of

_HOST_EFFECTS = {"Print", "PrintV2", "PyFunc", "EagerPyFunc"}
_SPARSE_ROWS = 3  # Of a trial gradient whose rows are those that the batch looks up.
_ONE_OPTIMIZER = "call minimize or apply_gradients once, on an optimizer of tf.train or tf.keras"


def _refusal(place: Place | None, cause: str, fix: str) -> Error:
    return bad_input(f"{place}: {cause}" if place else cause, fix)


@dataclass(frozen=True)
class Objective:
    loss: Tensor  # The gradients are this one's.
    loss_scale: float  # By which the script multiplies it for the backward pass.
    clipping: dict[str, float]


class TrainOp:
    """To be made before any session, since it frees the graph of the step's side effects."""

    def __init__(self, model: ModelGraph, record: Record) -> None:
        self._model = model
        reached = ancestors([*tf.nest.flatten(model.spec.train_op), model.spec.loss])
        self._update = _only_update(record, reached, model.spec.place)
        self._derivative = self._derivative_among(record.derivatives)
        self._of_data = influenced_by(model.inputs)
        self.optimizer = self._update.optimizer
        self.trained = [variable for _, variable in self._update.gradients]
        self.effects = [
            op
            for op in model.graph.get_operations()
            if op in reached and op not in self._update.ops
            if is_write(op) or op.type in _HOST_EFFECTS or op.type == "StatefulPartitionedCall"
        ]
        _cut_control_edges(model)

    def objective(self, session: Any) -> Objective:
        treatment = self._treatment(session)
        (differentiated,) = self._derivative.of
        for tensor, factor in reversed(list(self._factors(differentiated, session))):
            if math.isclose(factor * treatment.scale, 1, rel_tol=1e-3):
                return Objective(tensor, factor, treatment.clipping)
        with self._model.graph.as_default():
            return Objective(differentiated * treatment.scale, 1, treatment.clipping)

    def refuse_other_effects(self, on_device: Sequence[Variable]) -> None:
        """The device moves its own statistics, and counts the steps."""
        followed = [self._model.global_step, *(each for each in on_device if not each.trainable)]
        handles = {handle_of(each).op for each in followed}
        others = [
            f"{place_of(op) or self._update.place}: {op.name} ({op.type})"
            for op in self.effects
            if op.type in _HOST_EFFECTS or (is_write(op) and op.inputs[0].op not in handles)
        ]
        if others:
            raise bad_input(
                "\n  ".join(["the train_op runs ops that the wafer cannot:", *others]),
                "group the optimizer's op only with the updates of batch normalization",
            )

    def _derivative_among(self, derivatives: Sequence[Derivative]) -> Derivative:
        needed = ancestors(_values(gradient) for gradient, _ in self._update.gradients)
        used = [d for d in derivatives if any(_values(g).op in needed for g, _ in d.gradients)]
        if len(used) == 1 and len(used[0].of) == 1 and not used[0].is_weighted:
            known = {variable.name for _, variable in used[0].gradients}
            if all(variable.name in known for _, variable in self._update.gradients):
                return used[0]
        raise _refusal(
            self._update.place,
            "the optimizer's gradients are not those of one loss",
            "add up the losses, and differentiate their sum once",
        )

    def _treatment(self, session: Any) -> Treatment:
        by_name = {variable.name: gradient for gradient, variable in self._derivative.gradients}
        raw, applied, shapes = [], [], []
        for gradient, variable in self._update.gradients:
            is_sparse = isinstance(gradient, tf.IndexedSlices)
            raw.append(_values(by_name[variable.name], densified=not is_sparse))
            applied.append(_values(gradient))
            shapes.append(variable.shape.as_list())
            if is_sparse:
                shapes[-1][0] = tf.compat.dimension_value(raw[-1].shape[0]) or _SPARSE_ROWS
        fed = {tensor.ref() for tensor in raw}
        made = [tensor for tensor in applied if tensor.ref() not in fed]
        between = ancestors(made, lambda tensor: tensor.ref() in fed)
        forbidden = {each.op for each in (*self._model.inputs, self._model.global_step.handle)}
        found = None if between & forbidden else treatment_between(session, raw, applied, shapes)
        if found is None:
            changes = sorted(between & influenced_by(raw), key=lambda op: op._id)
            kinds = ", ".join(dict.fromkeys(op.type for op in changes))
            raise _refusal(
                next(filter(None, map(place_of, changes)), self._update.place),
                f"the wafer cannot treat the gradients as these ops do: {kinds}",
                "scale them all alike, and use one of clip_by_global_norm, clip_by_norm and "
                "clip_by_value with bounds around 0",
            )
        return found

    def _factors(self, tensor: Tensor, session: Any) -> Iterator[tuple[Tensor, float]]:
        """Itself, and each tensor that it is a fixed multiple of, with that factor."""
        factor = 1.0
        while True:
            tensor = uncast(tensor)
            yield tensor, factor
            op = tensor.op
            varying = [each for each in op.inputs if each.op in self._of_data]
            if op.type not in ("Mul", "RealDiv") or len(varying) != 1 or tensor.shape.rank != 0:
                return
            tensor = varying[0]
            other = next(each for each in op.inputs if each is not tensor)
            divides = op.type == "RealDiv"
            if (divides and other is op.inputs[0]) or not self._is_fixed(other):
                return
            factor *= float(session.run(other)) ** (-1 if divides else 1)

    def _is_fixed(self, tensor: Tensor) -> bool:
        changing = (self._model.global_step, *self.trained)
        sources = {each.op for each in (*self._model.inputs, *(handle_of(v) for v in changing))}
        return not sources & ancestors([tensor])


def _only_update(record: Record, reached: set[Op], place: Place | None) -> Update:
    updates = [update for update in record.updates if update.ops & reached]
    if len(updates) > 1:
        cause = f"the train_op applies gradients here and at {updates[0].place}"
        raise _refusal(updates[1].place, cause, _ONE_OPTIMIZER)
    if not updates and record.updates:
        cause = "this update is not part of the train_op, or runs only under a condition"
        raise _refusal(record.updates[0].place, cause, _ONE_OPTIMIZER)
    if not updates:
        raise _refusal(place, "the train_op has no optimizer that wafersim knows", _ONE_OPTIMIZER)
    return updates[0]


def _values(gradient: Any, densified: bool = False) -> Tensor:
    if not isinstance(gradient, tf.IndexedSlices):
        return gradient
    sums = (op for op in gradient.values.consumers() if op.type == "UnsortedSegmentSum")
    return next((op.outputs[0] for op in sums if densified), gradient.values)


def _cut_control_edges(model: ModelGraph) -> None:
    """Under `control_dependencies`, reading a learning rate would take a batch and a step."""
    of_data = {each.op for each in model.inputs}
    for op in model.graph.get_operations():
        waits_for = op.control_inputs
        if op.outputs and of_data.intersection(waits_for):
            op._remove_all_control_inputs()
            op._add_control_inputs([each for each in waits_for if each not in of_data])
        if of_data.intersection([*op.control_inputs, *(each.op for each in op.inputs)]):
            of_data.add(op)
