"""Convolutions, pooling and resizing."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from wafersim.nodes import Value
from wafersim.pytorch.tracing.lowering import Lowering, Untranslatable, lowers
from wafersim.pytorch.tracing.trace import Symbol

aten = torch.ops.aten
Sizes = Sequence[int]


def _each(sizes: Sizes, axes: int) -> list[int]:
    return list(sizes) * (axes // len(sizes))


@lowers(aten.convolution.default)
def _convolution(
    g: Lowering,
    x: Symbol,
    weight: Symbol,
    bias: Symbol | None,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes,
    transposed: bool,
    output_padding: Sizes,
    groups: int,
) -> Value:
    axes = x.rank - 2
    return g.op(
        "ConvTranspose" if transposed else "Conv",
        *(x, weight, bias),
        strides=_each(stride, axes),
        pads=_each(padding, axes) * 2,
        dilations=_each(dilation, axes),
        output_padding=_each(output_padding, axes) if transposed else None,
        group=groups,
    )


def _spatial_axes(g: Lowering) -> int:
    """The op's name ends in it, as `max_pool2d` does."""
    return int(next(each for each in g.call.op.__name__ if each.isdigit()))


def _pooled(g: Lowering, operator: str, x: Symbol, **attributes: Any) -> Value:
    """Its input may lack the batch or the channels."""
    if x.rank == _spatial_axes(g) + 2:
        return g.op(operator, x, **attributes)
    return g.reshape(g.op(operator, g.op("Unsqueeze", x, [1]), **attributes), g.result.shape)


def _window(g: Lowering, size: Sizes, stride: Sizes, padding: Sizes) -> dict[str, list[int]]:
    axes = _spatial_axes(g)
    return {
        "kernel_shape": _each(size, axes),
        "strides": _each(stride or size, axes),
        "pads": _each(padding, axes) * 2,
    }


@lowers(aten.max_pool1d, aten.max_pool2d)
def _max_pool(
    g: Lowering,
    x: Symbol,
    size: Sizes,
    stride: Sizes = (),
    padding: Sizes = (0,),
    dilation: Sizes = (1,),
    ceil_mode: bool = False,
) -> Value:
    window = _window(g, size, stride, padding) | {"dilations": _each(dilation, _spatial_axes(g))}
    return _pooled(g, "MaxPool", x, **window, ceil_mode=ceil_mode)


@lowers(aten.avg_pool1d, aten.avg_pool2d)
def _average_pool(
    g: Lowering,
    x: Symbol,
    size: Sizes,
    stride: Sizes = (),
    padding: Sizes = (0,),
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Value:
    if divisor_override is not None:
        raise Untranslatable("with divisor_override")
    window = _window(g, size, stride, padding)
    return _pooled(
        g, "AveragePool", x, **window, ceil_mode=ceil_mode, count_include_pad=count_include_pad
    )


def _even_windows(g: Lowering, x: Symbol) -> list[int] | None:
    pairs = list(zip(x.shape, g.result.shape, strict=True))[-_spatial_axes(g) :]
    return None if any(old % new for old, new in pairs) else [old // new for old, new in pairs]


@lowers(aten.adaptive_avg_pool1d, aten.adaptive_avg_pool2d)
def _adaptive_average(g: Lowering, x: Symbol, output_size: Sizes) -> Value:
    if set(output_size) == {1}:
        return _pooled(g, "GlobalAveragePool", x)
    if size := _even_windows(g, x):
        return _average_pool(g, x, size)
    return _mixed_along_axes(g, x, functional.adaptive_avg_pool1d)


@lowers(aten.adaptive_max_pool1d, aten.adaptive_max_pool2d)
def _adaptive_max(g: Lowering, x: Symbol, output_size: Sizes) -> list[Value]:
    size = _even_windows(g, x)
    if size is None:
        raise Untranslatable("to a size that does not divide the input's")
    return [_max_pool(g, x, size), g.op(f"{g.call.name} with its indices", x)]


def _mixed_along_axes(g: Lowering, x: Symbol, mix: Callable[[torch.Tensor, int], Any]) -> Value:
    """A linear map of each spatial axis, whose matrix is what `mix` makes of the identity."""
    value = g.value(x)
    for axis in range(x.rank - _spatial_axes(g), x.rank):
        order = list(range(x.rank))
        order[axis], order[-1] = order[-1], order[axis]
        matrix = mix(torch.eye(x.shape[axis]), g.result.shape[axis]).numpy()
        mixed = g.op("MatMul", g.op("Transpose", value, perm=order), matrix)
        value = g.op("Transpose", mixed, perm=order)
    return value


def _resized(g: Lowering, x: Symbol, scales: Sequence[float] | None, **attributes: Any) -> Value:
    if scales is None:
        return g.op("Resize", x, None, None, g.result.shape, **attributes)
    return g.op("Resize", x, None, np.array([1, 1, *scales], float), **attributes)


@lowers(aten.upsample_nearest1d.vec, aten.upsample_nearest2d.vec)
def _nearest(g: Lowering, x: Symbol, size: Any, scales: Sequence[float] | None) -> Value:
    rule = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    return _resized(g, x, scales, mode="nearest", **rule)


@lowers(aten.upsample_linear1d.vec, aten.upsample_bilinear2d.vec, aten.upsample_bicubic2d.vec)
def _interpolate(
    g: Lowering, x: Symbol, size: Any, align_corners: bool, scales: Sequence[float] | None
) -> Value:
    return _resized(
        g,
        x,
        None if align_corners else scales,
        mode="cubic" if g.call.op == aten.upsample_bicubic2d.vec else "linear",
        coordinate_transformation_mode="align_corners" if align_corners else "half_pixel",
    )
