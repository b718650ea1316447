"""Reading by index, and one-hot codes."""

import math

import numpy as np

from wafersim.nodes import Value
from wafersim.tf.tracing.ops.context import Context, Operand, Rule
from wafersim.tf.tracing.program import Shape


def _gather_in_batches(c: Context, x: Operand, shape: Shape, picks: Operand, axis: int) -> Value:
    """Along `axis`, where the first `batch_dims` axes of both go together."""
    shared = (
        c.get("batch_dims") % len(c[1].shape) if c.get("batch_dims") < 0 else c.get("batch_dims")
    )
    lead, between, after = (
        shape[:shared],
        math.prod(shape[shared:axis]),
        math.prod(shape[axis + 1 :]),
    )
    count = math.prod(c[1].shape[shared:])
    spread = c.node(
        "Expand", c.reshape(picks, [*lead, 1, count, 1]), [*lead, between, count, after]
    )
    rows = c.reshape(x, [*lead, between, shape[axis], after])
    return c.reshape(c.node("GatherElements", rows, spread, axis=shared + 1), c.shape)


def _gather(c: Context) -> Value:
    axis = c.setting(2) % len(c[0].shape)
    if c.get("batch_dims", 0):
        return _gather_in_batches(c, c[0], c[0].shape, c[1], axis)
    return c.node("Gather", c[0], c[1], axis=axis)


def _one_hot(c: Context) -> Value:
    axis = c.get("axis") % len(c.shape)
    classes = np.arange(c.shape[axis]).reshape(-1, *[1] * (len(c.shape) - axis - 1))
    return c.node("Where", c.node("Equal", c.node("Unsqueeze", c[0], [axis]), classes), c[2], c[3])


RULES: dict[str, Rule] = {
    "GatherNd": lambda c: c.node("GatherND", c[0], c[1]),
    "GatherV2": _gather,
    "OneHot": _one_hot,
}
