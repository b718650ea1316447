"""Reading by index."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from wafersim.nodes import Value
from wafersim.pytorch.tracing.lowering import Lowering, lowers
from wafersim.pytorch.tracing.trace import Symbol

aten = torch.ops.aten


@lowers(aten.embedding.default)
def _embedding(g: Lowering, table: Symbol, ids: Symbol, padding_idx: int = -1, *_: Any) -> Value:
    rows = g.op("Gather", table, ids)
    if padding_idx < 0:
        return rows
    is_padding = g.op("Unsqueeze", g.op("Equal", ids, padding_idx), [-1])
    return g.op("Where", is_padding, g.op("StopGradient", rows), rows)


@lowers(aten.index_select.default)
def _index_select(g: Lowering, x: Symbol, dim: int, index: Symbol) -> Value:
    return g.op("Gather", x, g.reshape(index, [index.size]), axis=dim)


@lowers(aten.gather.default)
def _gather(g: Lowering, x: Symbol, dim: int, index: Symbol, sparse_grad: bool = False) -> Value:
    return g.op("GatherElements", x, index, axis=dim)


@lowers(aten.index.Tensor)
def _index(g: Lowering, x: Symbol, indices: Sequence[Symbol | None]) -> Value:
    axes = [axis for axis, index in enumerate(indices) if index is not None]
    given = [index for index in indices if index is not None]
    if len(axes) == 1:
        return g.op("Gather", x, given[0], axis=axes[0])
    if axes == [0, 1] and _counts_rows(g, x, *given):
        return _pick_in_each_row(g, x, given[1])
    # As in NumPy, axes that are not next to each other move to the front.
    first = axes[0] if axes[-1] - axes[0] < len(axes) else 0
    others = [axis for axis in range(x.rank) if axis not in axes]
    moved = g.op("Transpose", x, perm=[*others[:first], *axes, *others[first:]])
    shape = [x.shape[axis] for axis in others]
    shape.insert(first, math.prod(x.shape[axis] for axis in axes))
    flat = g.value(0)
    for axis, index in zip(axes, given, strict=True):
        flat = g.op("Add", g.op("Mul", flat, x.shape[axis]), g.op("Mod", index, x.shape[axis]))
    return g.op("Gather", g.reshape(moved, shape), flat, axis=first)


def _counts_rows(g: Lowering, x: Symbol, rows: Symbol, places: Symbol) -> bool:
    """Whether it is `x[arange(len(x)), places]`, with places of its own for each row."""
    counts = np.array_equal(np.ravel(g.constant(rows)), np.arange(x.shape[0]))
    return counts and rows.rank == places.rank and rows.shape[0] == places.shape[0] == x.shape[0]


def _pick_in_each_row(g: Lowering, x: Symbol, places: Symbol) -> Value:
    shape = [x.shape[0], places.size // x.shape[0]]
    column = g.reshape(places, [*shape, *[1] * (x.rank - 2)])
    picked = g.op("GatherElements", x, g.op("Expand", column, [*shape, *x.shape[2:]]), axis=1)
    return g.reshape(picked, g.result.shape)


@lowers(aten.unfold.default)
def _unfold(g: Lowering, x: Symbol, dim: int, size: int, step: int) -> Value:
    axis = dim % x.rank
    places = step * np.arange(g.result.shape[axis])[:, None] + np.arange(size)
    order = [*range(axis + 1), *range(axis + 2, x.rank + 1), axis + 1]
    return g.op("Transpose", g.op("Gather", x, places, axis=axis), perm=order)
