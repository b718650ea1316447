"""Rewrites a scalar loss as one number for each sample, whose mean is that scalar."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import tensorflow as tf

from wafersim.tf.tracing.program import Op, Program, Source, Tensor, constant
from wafersim.tf.tracing.refusals import Refusal

_KEEP_THE_SUM = {"Sum", "Reshape", "Squeeze", "ExpandDims", "Transpose", "Pack", "AddN"}
_PRODUCTS = {"Mul", "MulNoNan", "RealDiv", "Div", "DivNoNan"}
_FIX = "make the loss a sum or a mean over the samples, and take roots and ratios for each sample"


@dataclass(frozen=True)
class _Term:
    """`scale` times the `gains` times the sum of the elements of `body`."""

    body: Tensor
    scale: Tensor  # A scalar that needs no weight.
    gains: tuple[tuple[str, Tensor], ...] = ()  # Products with scalars of weights alone.


class Loss:
    def __init__(self, program: Program, scalar: Tensor, is_batch_open: bool) -> None:
        self._program = program
        self._is_batch_open = is_batch_open
        self._origin = scalar.op.origin
        self._fed = 0
        self.penalties: dict[Tensor, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        self.refusals: list[Refusal] = []

        terms = [term for term in self._terms(scalar) if not self._take_penalty(term)]
        parts = list(map(self._share, terms))
        if not any(part.shape for part in parts):
            fix = "compute the loss from the model's outputs"
            self.refusals.append(
                Refusal("a loss that needs no sample and weight", self._origin, fix)
            )
        self.of_samples = reduce(lambda a, b: self._apply("AddV2", a, b), parts or [scalar])

    def _apply(self, type: str, *inputs: Tensor, **attributes: object) -> Tensor:
        return self._program.apply(type, *inputs, origin=self._origin, **attributes)

    def _scalar(self, x: Tensor) -> Tensor:
        return x if x.dtype == tf.float32 else self._apply("Cast", x, DstT=tf.float32)

    def _terms(self, scalar: Tensor) -> list[_Term]:
        terms, waiting = [], [_Term(scalar, constant(1))]
        while waiting:
            term = waiting.pop()
            parts = self._parts(term) if term.body.follows(Source.WEIGHTS) else []
            waiting += reversed(parts)
            terms += [] if parts else [term]
        return terms

    def _parts(self, term: _Term) -> list[_Term]:
        """One op further back, if that op is linear."""
        op, whole = term.body.op, term.body
        if any(each.fixed_shape is None for each in (whole, *op.inputs)):
            return []

        def part(body: Tensor, factor: float = 1) -> _Term:
            return replace(term, body=body, scale=self._apply("Mul", term.scale, constant(factor)))

        if op.type in _KEEP_THE_SUM or (op.type == "Cast" and op.inputs[0].dtype.is_floating):
            return [part(each) for each in op.inputs[: op.attributes.get("N", 1)]]
        if op.type == "Mean":
            return [part(op.inputs[0], whole.size / op.inputs[0].size)]
        if op.type == "L2Loss":
            return [part(self._program.apply("Square", op.inputs[0], origin=op.origin), 0.5)]
        if op.type == "Neg":
            return [part(op.inputs[0], -1)]
        if op.type in ("AddV2", "Sub") and any(map(_is_across_batch, op.inputs)):
            signs = zip(op.inputs, (1, -1 if op.type == "Sub" else 1), strict=True)
            return [part(each, sign * whole.size / each.size) for each, sign in signs]
        if op.type in ("Select", "SelectV2"):
            return self._branches(term)
        return self._factored(term) if op.type in _PRODUCTS else []

    def _branches(self, term: _Term) -> list[_Term]:
        condition, *branches = term.body.op.inputs
        if term.body.shape or condition.follows(Source.WEIGHTS):
            return []
        zero = constant(0)
        scales = [(term.scale, zero), (zero, term.scale)]
        return [
            replace(term, body=body, scale=self._apply("SelectV2", condition, *scale))
            for body, scale in zip(branches, scales, strict=True)
        ]

    def _factored(self, term: _Term) -> list[_Term]:
        op = term.body.op
        orders = [op.inputs, op.inputs[::-1]] if op.type.startswith("Mul") else [op.inputs]
        for body, factor in orders:
            if factor.shape == () and not factor.follows(Source.WEIGHTS):
                scale = self._apply(op.type, term.scale, self._scalar(factor))
                return [replace(term, body=body, scale=scale)]
        for body, factor in orders:
            is_gain = factor.shape == () and not factor.follows(Source.SAMPLES)
            if is_gain and _is_across_batch(body) and body.follows(Source.SAMPLES):
                return [replace(term, body=body, gains=(*term.gains, (op.type, factor)))]
        return []

    def _take_penalty(self, term: _Term) -> bool:
        op, scale = term.body.op, term.scale.number
        if scale is None or scale < 0 or term.gains or not op.inputs:
            return False
        weight = op.inputs[0]
        is_square = (op.type == "Mul" and op.inputs[1] is weight) or (
            op.type == "Pow" and op.inputs[1].number == 2 and op.inputs[1].shape == ()
        )
        kind = "l2" if is_square else {"Square": "l2", "Abs": "l1"}.get(op.type)
        if kind is None or weight.op.type != "Variable" or not weight.op.attributes["trainable"]:
            return False
        self.penalties[weight][kind] += scale
        return True

    def _share(self, term: _Term) -> Tensor:
        """What a term adds to each sample's loss."""
        body, scale = term.body, term.scale
        if body.follows(Source.WEIGHTS) and self._has_samples(body):
            if body.fixed_shape == ():
                what = f"{body.op.type} of a sum over the batch"
                self.refusals.append(Refusal(what, body.op.origin, _FIX))
            share = Op("SampleSum", [body], {}, self._origin).output(
                (self._program.batch,), tf.float32
            )
            scale = self._apply("Mul", scale, constant(self._program.batch))
        else:
            axes = constant(np.arange(len(body.fixed_shape or ())), tf.int32)
            share = self._scalar(self._apply("Sum", body, axes) if axes.size else body)
        if not share.follows(Source.WEIGHTS):
            share, scale = constant(1), self._apply("Mul", share, scale)
        for type, gain in term.gains:
            share = self._apply(type, share, self._scalar(gain))
        return self._apply("Mul", share, self._from_host(scale))

    def _has_samples(self, body: Tensor) -> bool:
        is_noise = body.follows(Source.CHANCE) and bool(body.fixed_shape)
        return body.follows(Source.SAMPLES) or (is_noise and body.shape[0] == self._program.batch)

    def _from_host(self, scale: Tensor) -> Tensor:
        """Even a constant may be another in a short batch."""
        self._fed += 1
        if scale.value is not None and not self._is_batch_open:
            return scale
        fed = Op("LossFactor", [scale], {}, self._origin).output((), tf.float32)
        return self._program.remember(f"loss_factor_{self._fed}", fed)


def _is_across_batch(x: Tensor) -> bool:
    """Whether a tensor is no longer one of separate samples."""
    op = x.op
    if op.type in ("Sum", "Mean") and op.inputs[1].value is not None and op.inputs[0].fixed_shape:
        return bool((op.inputs[1].value % len(op.inputs[0].shape) == 0).any())
    return x.shape == ()
