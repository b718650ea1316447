"""Reading by index, and one-hot codes."""

import math

import numpy as np

from wafersim.nodes import Value
from wafersim.tf.tracing.ops.context import Context, Rule


def _gather_in_batches(c: Context, shared: int, axis: int) -> Value:
    """The first `shared` axes of the table and of the indices go together."""
    shape, count = c[0].shape, math.prod(c[1].shape[shared:])
    lead, between, after = (
        shape[:shared],
        math.prod(shape[shared:axis]),
        math.prod(shape[axis + 1 :]),
    )
    picks = c.node("Expand", c.reshape(c[1], [*lead, 1, count, 1]), [*lead, between, count, after])
    rows = c.reshape(c[0], [*lead, between, shape[axis], after])
    return c.reshape(c.node("GatherElements", rows, picks, axis=shared + 1), c.shape)


def _gather(c: Context) -> Value:
    axis = c.setting(2) % len(c[0].shape)
    if shared := c.get("batch_dims", 0):
        return _gather_in_batches(c, shared + len(c[1].shape) * (shared < 0), axis)
    return c.node("Gather", c[0], c[1], axis=axis)


def _reverse_sequences(c: Context) -> Value:
    rank, axis = len(c.shape), c.get("seq_dim") % len(c.shape)
    places = np.arange(c.shape[axis]).reshape(-1, *[1] * (rank - axis - 1))
    lengths = c.reshape(c[1], [-1, *[1] * (rank - c.get("batch_dim") % rank - 1)])
    mirrored = c.node(
        "Where", c.node("Less", places, lengths), c.node("Sub", lengths, places + 1), places
    )
    return c.node("GatherElements", c[0], c.node("Expand", mirrored, c.shape), axis=axis)


def _one_hot(c: Context) -> Value:
    axis = c.get("axis") % len(c.shape)
    classes = np.arange(c.shape[axis]).reshape(-1, *[1] * (len(c.shape) - axis - 1))
    return c.node("Where", c.node("Equal", c.node("Unsqueeze", c[0], [axis]), classes), c[2], c[3])


RULES: dict[str, Rule] = {
    "GatherNd": lambda c: c.node("GatherND", c[0], c[1]),
    "GatherV2": _gather,
    "OneHot": _one_hot,
    "ReverseSequence": _reverse_sequences,
}
