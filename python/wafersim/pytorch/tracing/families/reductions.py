"""Sums, extremes and orders along axes."""

from collections.abc import Sequence
from typing import Any

import torch

from wafersim.nodes import Value
from wafersim.pytorch.tracing.lowering import Lowering, lowers
from wafersim.pytorch.tracing.trace import Symbol

aten = torch.ops.aten
Axes = int | Sequence[int] | None

_REDUCTIONS = {
    aten.sum: "ReduceSum",
    aten.mean: "ReduceMean",
    aten.amax: "ReduceMax",
    aten.amin: "ReduceMin",
    aten.max: "ReduceMax",
    aten.min: "ReduceMin",
    aten.any: "ReduceMax",
    aten.all: "ReduceMin",
    aten.logsumexp: "ReduceLogSumExp",
}


def _reduced(g: Lowering, operator: str, x: Any, dim: Axes, keepdim: bool) -> Value:
    axes = [dim] if isinstance(dim, int) else dim or None
    return g.op(operator, x, axes, keepdims=keepdim)


@lowers(aten.sum, aten.mean, aten.amax, aten.amin, aten.any, aten.all, aten.logsumexp)
@lowers(aten.max.default, aten.min.default)
def _reduce(g: Lowering, x: Symbol, dim: Axes = None, keepdim: bool = False, **_: Any) -> Value:
    operator = _REDUCTIONS[g.call.op.overloadpacket]
    return _reduced(g, operator, g.cast(x), dim, keepdim) if x.rank else g.cast(x)


@lowers(aten.argmax, aten.argmin)
def _place_of_extreme(
    g: Lowering, x: Symbol, dim: int | None = None, keepdim: bool = False
) -> Value:
    operator = "ArgMax" if "max" in g.call.op.__name__ else "ArgMin"
    if dim is None:
        return g.reshape(g.op(operator, g.reshape(x, [x.size])), g.result.shape)
    return g.op(operator, x, axis=dim, keepdims=keepdim)


@lowers(aten.max.dim, aten.min.dim)
def _extreme(g: Lowering, x: Symbol, dim: int, keepdim: bool = False) -> list[Value]:
    """Among equals only the first gets the gradient, so it is picked by its place."""
    place = _place_of_extreme(g, x, dim, keepdim=True)
    both = g.op("GatherElements", x, place, axis=dim), place
    return [g.reshape(each, g.result.shape) for each in both]


@lowers(aten.var.correction, aten.std.correction)
def _spread(
    g: Lowering, x: Symbol, dim: Axes = None, correction: float | None = None, keepdim: bool = False
) -> Value:
    deviations = g.op("Sub", x, _reduced(g, "ReduceMean", x, dim, keepdim=True))
    variance = _reduced(g, "ReduceMean", g.op("Mul", deviations, deviations), dim, keepdim)
    if correction != 0:
        count = x.size / g.result.size
        variance = g.op("Mul", variance, count / (count - (correction or 1)))
    return g.op("Sqrt", variance) if g.call.op == aten.std.correction else variance


@lowers(aten.cumsum.default)
def _running_sum(g: Lowering, x: Symbol, dim: int, **_: Any) -> Value:
    return g.op("CumSum", g.cast(x), dim)


@lowers(aten.topk.default)
def _top(
    g: Lowering, x: Symbol, k: int, dim: int = -1, largest: bool = True, *_: Any
) -> list[Value]:
    return g.op_with_outputs(2, "TopK", x, [k], axis=dim, largest=largest)
