"""Ops that only move elements."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from wafersim.nodes import Value
from wafersim.pytorch.tracing.lowering import Lowering, lowers
from wafersim.pytorch.tracing.trace import Symbol

aten = torch.ops.aten

_PAD_MODES = {"constant": "constant", "reflect": "reflect", "replicate": "edge", "circular": "wrap"}


@lowers(aten.reshape.default)
def _reshape(g: Lowering, x: Symbol, shape: Any) -> Value:
    return g.reshape(x, g.result.shape)


@lowers(aten.permute.default)
def _permute(g: Lowering, x: Symbol, order: Sequence[int]) -> Value:
    return g.op("Transpose", x, perm=[axis % x.rank for axis in order]) if order else g.value(x)


@lowers(aten.expand.default)
def _expand(g: Lowering, x: Symbol, shape: Any, implicit: bool = False) -> Value:
    return g.op("Expand", x, np.array(g.result.shape, int))


@lowers(aten.repeat.default)
def _repeat(g: Lowering, x: Symbol, repeats: Sequence[int]) -> Value:
    return g.op("Tile", g.reshape(x, [*[1] * (len(repeats) - x.rank), *x.shape]), repeats)


@lowers(aten.slice.Tensor)
def _slice(
    g: Lowering, x: Symbol, dim: int = 0, start: Any = None, end: Any = None, step: int = 1
) -> Value:
    if g.result.shape == x.shape:
        return g.value(x)
    return g.slice(x, dim, *slice(start, end, step).indices(x.shape[dim]))


@lowers(aten.select.int)
def _select(g: Lowering, x: Symbol, dim: int, index: int) -> Value:
    start = index % x.shape[dim]
    return g.reshape(g.slice(x, dim, start, start + 1), g.result.shape)


@lowers(aten.flip.default)
def _flip(g: Lowering, x: Symbol, dims: Sequence[int]) -> Value:
    value = g.value(x)
    for dim in dims:
        value = g.slice(value, dim, -1, -x.shape[dim] - 1, -1)
    return value


@lowers(aten.cat.default)
def _concatenate(g: Lowering, parts: Sequence[Symbol], dim: int = 0) -> Value:
    """An empty tensor may have any rank."""
    filled = [g.cast(part) for part in parts if part.size > 0] or [g.value(parts[0])]
    return filled[0] if len(filled) == 1 else g.op("Concat", *filled, axis=dim)


@lowers(aten.stack.default)
def _stack(g: Lowering, parts: Sequence[Symbol], dim: int = 0) -> Value:
    return g.op("Concat", *(g.op("Unsqueeze", g.cast(part), [dim]) for part in parts), axis=dim)


def _with_part(g: Lowering, x: Symbol, part: Any, dim: int, places: range) -> Value:
    extent = x.shape[dim]
    if places.step != 1:
        sources = np.arange(extent)
        sources[places] = extent + np.arange(len(places))
        return g.op("Gather", g.op("Concat", x, part, axis=dim), sources, axis=dim)
    before = [g.slice(x, dim, 0, places.start)] if places.start > 0 else []
    after = [g.slice(x, dim, places.stop, extent)] if places.stop < extent else []
    return g.op("Concat", *before, part, *after, axis=dim) if before or after else g.value(part)


@lowers(aten.slice_scatter.default)
def _write_slice(
    g: Lowering,
    x: Symbol,
    part: Symbol,
    dim: int = 0,
    start: Any = None,
    end: Any = None,
    step: int = 1,
) -> Value:
    places = range(x.shape[dim])[start:end:step]
    return _with_part(g, x, part, dim, places) if places else g.value(x)


@lowers(aten.select_scatter.default)
def _write_at(g: Lowering, x: Symbol, part: Symbol, dim: int, index: int) -> Value:
    start = index % x.shape[dim]
    return _with_part(g, x, g.op("Unsqueeze", part, [dim]), dim, range(start, start + 1))


@lowers(aten.pad.default)
def _pad(
    g: Lowering, x: Symbol, pad: Sequence[int], mode: str = "constant", value: Any = 0
) -> Value:
    margins = [*pad, *[0] * (2 * x.rank - len(pad))]
    pads = [*margins[-2::-2], *margins[::-2]]
    return g.op("Pad", x, pads, g.cast(value or 0), mode=_PAD_MODES[mode])


@lowers(aten.constant_pad_nd.default)
def _pad_with(g: Lowering, x: Symbol, pad: Sequence[int], value: Any = 0) -> Value:
    return _pad(g, x, pad, "constant", value)


@lowers(aten.tril.default, aten.triu.default)
def _triangle(g: Lowering, x: Symbol, diagonal: int = 0) -> Value:
    kept = g.call.op(torch.ones(x.shape[-2:], dtype=torch.bool), diagonal)
    return g.op("Where", kept.numpy(), x, g.cast(0))
