"""Sums and extremes along axes."""

from collections.abc import Sequence

import numpy as np

from wafersim.nodes import Value
from wafersim.tf.tracing.ops.context import Context, Rule, same_as
from wafersim.tf.tracing.ops.elementwise import as_real
from wafersim.tf.tracing.program import Source
from wafersim.tf.tracing.refusals import Untranslatable


def _axes(c: Context) -> list[int]:
    axes = sorted({axis % len(c[0].shape) for axis in np.ravel(c.setting(1)).tolist()})
    _leave_the_batch_to_the_host(c, axes)
    return axes


def _leave_the_batch_to_the_host(c: Context, axes: Sequence[int]) -> None:
    x = c[0]
    if 0 in axes and x.follows(Source.SAMPLES | Source.CHANCE) and not x.follows(Source.WEIGHTS):
        raise Untranslatable("across the batch")


def _reduction(operator: str) -> Rule:
    def rule(c: Context) -> Value:
        axes = _axes(c)
        keep = c.get("keep_dims", False)
        return c.node(operator, c[0], axes, keepdims=keep) if axes else c.value(c[0])

    return rule


def _of_truths(operator: str) -> Rule:
    def rule(c: Context) -> Value:
        axes, keep = _axes(c), c.get("keep_dims")
        extreme = c.node(operator, as_real(c, c[0]), axes, keepdims=keep, noop_with_empty_axes=1)
        return c.node("Greater", extreme, 0.0)

    return rule


def _place_of(operator: str) -> Rule:
    return lambda c: c.node(operator, c[0], axis=_axes(c)[0], keepdims=0)


def _running_sum(c: Context) -> Value:
    flags = {name: c.get(name) for name in ("exclusive", "reverse")}
    return c.node("CumSum", c[0], _axes(c)[0], **flags)


def _l2_loss(c: Context) -> Value:
    _leave_the_batch_to_the_host(c, [0])
    return c.node("Mul", c.node("ReduceSumSquare", c[0], keepdims=0), 0.5)


def _in_top_k(c: Context) -> Value:
    target = c.node("GatherElements", c[0], c.reshape(c[1], [c[1].size, 1]), axis=1)
    better = c.node("ReduceSum", as_real(c, c.node("Greater", c[0], target)), [1], keepdims=0)
    return c.node("Less", better, float(c.setting(2)))


RULES: dict[str, Rule] = {
    "All": _of_truths("ReduceMin"),
    "Any": _of_truths("ReduceMax"),
    "ArgMax": _place_of("ArgMax"),
    "ArgMin": _place_of("ArgMin"),
    "Cumsum": _running_sum,
    "EuclideanNorm": _reduction("ReduceL2"),
    "InTopKV2": _in_top_k,
    "L2Loss": _l2_loss,
    "Max": _reduction("ReduceMax"),
    "Mean": _reduction("ReduceMean"),
    "Min": _reduction("ReduceMin"),
    "SampleSum": same_as("SampleSum"),
    "Sum": _reduction("ReduceSum"),
    "TopKV2": lambda c: c.nodes(2, "TopK", c[0], [c.setting(1)], axis=-1),
}
