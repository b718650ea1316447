"""Ops that only move elements."""

from collections.abc import Sequence

import numpy as np

from wafersim.nodes import Value
from wafersim.tf.tracing.ops.context import Context, Operand, Rule, same_as

_BEFORE_THE_START = -(2**53)


def _reshaped(c: Context) -> Value:
    return c.reshape(c[0], c.shape)


def _sliced(c: Context, x: Operand, shape: Sequence[int], picks: Sequence[range]) -> Value:
    axes = [axis for axis, extent in enumerate(shape) if picks[axis] != range(extent)]
    if not axes:
        return c.value(x)
    starts, steps = [picks[axis].start for axis in axes], [picks[axis].step for axis in axes]
    stops = [picks[axis].stop if picks[axis].stop >= 0 else _BEFORE_THE_START for axis in axes]
    return c.node("Slice", x, starts, stops, axes, steps)


def _slice(c: Context) -> Value:
    starts = zip(c.setting(1), c.shape, strict=True)
    return _sliced(c, c[0], c[0].shape, [range(start, start + size) for start, size in starts])


def _strided_slice(c: Context) -> Value:
    def marked(mask: str, place: int) -> bool:
        return bool(c.get(f"{mask}_mask") >> place & 1)

    entries = list(enumerate(zip(c.setting(1), c.setting(2), c.setting(3), strict=True)))
    entries = [(place, entry) for place, entry in entries if not marked("new_axis", place)]
    shape, slices = c[0].shape, []
    for place, (start, stop, step) in entries:
        if marked("ellipsis", place):
            slices += [slice(None)] * (len(shape) - len(entries) + 1)
        elif marked("shrink_axis", place):
            slices.append(slice(start, start + 1 or None))
        else:
            open_start, open_stop = marked("begin", place), marked("end", place)
            slices.append(slice(None if open_start else start, None if open_stop else stop, step))
    slices += [slice(None)] * (len(shape) - len(slices))
    picks = [range(extent)[each] for extent, each in zip(shape, slices, strict=True)]
    return c.reshape(_sliced(c, c[0], shape, picks), c.shape)


def _reverse(c: Context) -> Value:
    axes = {axis % len(c.shape) for axis in c.setting(1)}
    picks = [range(extent)[:: -1 if axis in axes else 1] for axis, extent in enumerate(c.shape)]
    return _sliced(c, c[0], c.shape, picks)


def _split(c: Context, x: Operand, axis: int) -> list[Value]:
    sizes = [each.shape[axis] for each in c.op.outputs]
    return c.nodes(len(sizes), "Split", x, sizes, axis=axis)


def _unpack(c: Context) -> list[Value]:
    count = len(c.op.outputs)
    parts = c.nodes(count, "Split", c[0], [1] * count, axis=c.get("axis", 0))
    return [c.reshape(each, c.shape) for each in parts]


def _pack(c: Context) -> Value:
    axis = c.get("axis")
    return c.node("Concat", *(c.node("Unsqueeze", x, [axis]) for x in c.op.inputs), axis=axis)


def _pad(c: Context) -> Value:
    mode = c.get("mode", "constant").lower()
    if mode == "symmetric":
        return _mirrored(c)
    margins = np.transpose(c.setting(1)).ravel()
    return c.node("Pad", c[0], margins, *c.op.inputs[2:], mode=mode)


def _mirrored(c: Context) -> Value:
    x = c.value(c[0])
    for axis, margins in enumerate(c.setting(1)):
        if any(margins):
            places = np.pad(np.arange(c[0].shape[axis]), margins, "symmetric")
            x = c.node("Gather", x, places, axis=axis)
    return x


def _roll(c: Context) -> Value:
    x = c.value(c[0])
    for shift, axis in zip(np.ravel(c.setting(1)), np.ravel(c.setting(2)), strict=True):
        if moved := int(shift % c.shape[axis]):
            first, last = c.nodes(2, "Split", x, [c.shape[axis] - moved, moved], axis=axis)
            x = c.node("Concat", last, first, axis=axis)
    return x


def _band(c: Context) -> Value:
    below, above = c.setting(1), c.setting(2)
    rows, columns = np.indices(c.shape[-2:])
    kept = ((below < 0) | (rows - columns <= below)) & ((above < 0) | (columns - rows <= above))
    return c.node("Where", kept, c[0], np.zeros((), c[0].dtype.as_numpy_dtype))


def _blocks(operator: str) -> Rule:
    def rule(c: Context) -> Value:
        channels = c.get("data_format").index("C")
        x = c.move_axis(c[0], 4, channels, 1)
        return c.move_axis(c.node(operator, x, blocksize=c.get("block_size")), 4, 1, channels)

    return rule


RULES: dict[str, Rule] = {
    "BroadcastTo": lambda c: c.node("Expand", c[0], c.shape),
    "ConcatV2": lambda c: c.node("Concat", *c.op.inputs[:-1], axis=c.setting(-1)),
    "DepthToSpace": _blocks("DepthToSpace"),
    "ExpandDims": _reshaped,
    "Fill": lambda c: c.node("Expand", c[1], c.shape),
    "MatrixBandPart": _band,
    "MirrorPad": _pad,
    "Pack": _pack,
    "Pad": _pad,
    "PadV2": _pad,
    "Reshape": _reshaped,
    "ReverseV2": _reverse,
    "Roll": _roll,
    "Slice": _slice,
    "SpaceToDepth": _blocks("SpaceToDepth"),
    "Split": lambda c: _split(c, c[1], c.setting(0)),
    "SplitV": lambda c: _split(c, c[0], c.setting(2)),
    "Squeeze": _reshaped,
    "StridedSlice": _strided_slice,
    "Tile": same_as("Tile"),
    "Transpose": lambda c: c.transpose(c[0], [axis % len(c.shape) for axis in c.setting(1)]),
    "Unpack": _unpack,
}
