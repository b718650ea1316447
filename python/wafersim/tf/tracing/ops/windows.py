"""Convolutions, pooling and resizing. ONNX has the channels before the rows and columns."""

from collections.abc import Sequence
from typing import Any

from wafersim.nodes import Value
from wafersim.tf.tracing.ops.context import Context, Operand, Rule
from wafersim.tf.tracing.program import Shape, Tensor
from wafersim.tf.tracing.refusals import Untranslatable


def channel_axis(c: Context) -> int:
    return int(c.get("data_format", "NHWC").index("C"))


def spatial(c: Context, for_each_axis: Sequence[Any]) -> list[Any]:
    return [each for axis, each in enumerate(for_each_axis) if axis not in (0, channel_axis(c))]


def on_images(
    c: Context,
    operator: str,
    x: Value,
    shapes: Sequence[Shape],
    *others: Operand,
    **attributes: Any,
) -> Value:
    """`shapes` are those of `x` and the result. A sample's images, as in a video, go one by one."""
    (count, channels, *sides), batch = shapes[0], c.target.graph.batch
    if count % batch or count == batch:
        return c.node(operator, x, *others, **attributes)
    count //= batch
    stacked = c.reshape(x, [batch, count * channels, *sides])
    images = c.nodes(count, "Split", stacked, [channels] * count, axis=1)
    results = (c.node(operator, each, *others, **attributes) for each in images)
    return c.reshape(c.node("Concat", *results, axis=1), shapes[1])


def _on_image(c: Context, operator: str, x: Tensor, *others: Operand, **attributes: Any) -> Value:
    axis = channel_axis(c)
    shapes = [(each[0], each[axis], *spatial(c, each)) for each in (x.shape, c.shape)]
    y = on_images(c, operator, c.move_axis(x, 4, axis, 1), shapes, *others, **attributes)
    return c.move_axis(y, 4, 1, axis)


def course_of(c: Context, image: Shape, taps: Sequence[int]) -> dict[str, list[int]]:
    """How a window moves over an image of this shape."""
    strides = spatial(c, c.get("strides"))
    dilations = spatial(c, c.get("dilations") or c.get("rates") or [1] * len(image))
    pads = [0] * 2 * len(taps)
    if c.get("padding") == "EXPLICIT":
        given = c.get("explicit_paddings")
        pads = spatial(c, given[::2]) + spatial(c, given[1::2])
    elif c.get("padding") == "SAME":
        axes = zip(spatial(c, image), taps, strides, dilations, strict=True)
        totals = [max((n - 1) // s * s + (k - 1) * d + 1 - n, 0) for n, k, s, d in axes]
        pads = [total // 2 for total in totals] + [total - total // 2 for total in totals]
    return {"strides": strides, "dilations": dilations, "pads": pads}


def _convolution(c: Context) -> Value:
    rows, columns, depth, _ = c[1].shape
    channels, kernel = c[0].shape[channel_axis(c)], c.value(c[1])
    if c.op.type == "DepthwiseConv2dNative":
        depth, kernel = 1, c.reshape(kernel, [rows, columns, 1, c.shape[channel_axis(c)]])
    course = course_of(c, c[0].shape, (rows, columns))
    kernel = c.transpose(kernel, [3, 2, 0, 1])
    return _on_image(c, "Conv", c[0], kernel, group=channels // depth, **course)


def _transposed_convolution(c: Context) -> Value:
    taps = c[1].shape[:2]
    course = course_of(c, c.shape, taps)
    pads, added = course["pads"], []
    for axis, extent in enumerate(spatial(c, c.shape)):
        full = (spatial(c, c[2].shape)[axis] - 1) * course["strides"][axis]
        full += (taps[axis] - 1) * course["dilations"][axis] + 1
        excess = full - pads[axis] - extent
        pads[axis + 2] = max(excess, 0)
        added.append(max(-excess, 0))
    kernel = c.transpose(c[1], [3, 2, 0, 1])
    groups = c.shape[channel_axis(c)] // c[1].shape[2]
    return _on_image(c, "ConvTranspose", c[2], kernel, group=groups, output_padding=added, **course)


def _pooling(operator: str) -> Rule:
    def rule(c: Context) -> Value:
        if any(
            c.get(key)[axis] != 1 for key in ("ksize", "strides") for axis in (0, channel_axis(c))
        ):
            raise Untranslatable("across samples or channels")
        taps = spatial(c, c.get("ksize"))
        return _on_image(c, operator, c[0], kernel_shape=taps, **course_of(c, c[0].shape, taps))

    return rule


def _resizing(mode: str) -> Rule:
    def rule(c: Context) -> Value:
        places, rounding = "asymmetric", "floor"
        if c.get("align_corners"):
            places, rounding = "align_corners", "round_prefer_ceil"
        elif c.get("half_pixel_centers"):
            places, rounding = "half_pixel", "round_prefer_ceil"
        settings = {
            "mode": mode,
            "coordinate_transformation_mode": places,
            "nearest_mode": rounding,
        }
        return _on_image(c, "Resize", c[0], "", "", c.shape[1:3], axes=[2, 3], **settings)

    return rule


def _local_response(c: Context) -> Value:
    size = 2 * c.get("depth_radius") + 1
    settings = {"alpha": c.get("alpha") * size, "beta": c.get("beta"), "bias": c.get("bias")}
    return _on_image(c, "LRN", c[0], size=size, **settings)


RULES: dict[str, Rule] = {
    "AvgPool": _pooling("AveragePool"),
    "Conv2D": _convolution,
    "Conv2DBackpropInput": _transposed_convolution,
    "DepthwiseConv2dNative": _convolution,
    "LRN": _local_response,
    "MaxPool": _pooling("MaxPool"),
    "ResizeBilinear": _resizing("linear"),
    "ResizeNearestNeighbor": _resizing("nearest"),
}
