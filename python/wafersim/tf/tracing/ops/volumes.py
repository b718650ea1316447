"""Windows with three spatial axes, and image patches, which are made of simpler ops."""

from collections.abc import Sequence

import numpy as np

from wafersim.nodes import Value
from wafersim.tf.tracing.ops.context import Context, Operand, Rule
from wafersim.tf.tracing.ops.windows import channel_axis, course_of, on_images, spatial


def _windows(
    c: Context, x: Operand, axis: int, course: dict[str, list[int]], taps: Sequence[int]
) -> Value:
    """In place of that spatial axis, one for the window's places and one for its taps."""
    before, after = course["pads"][axis :: len(taps)]
    if before or after:
        x = c.node("Pad", x, [before, after], "", [axis + 1])
    starts = np.arange(spatial(c, c.shape)[axis]) * course["strides"][axis]
    places = starts[:, None] + np.arange(taps[axis]) * course["dilations"][axis]
    return c.node("Gather", x, places, axis=axis + 1)


def _part(course: dict[str, list[int]], axes: list[int]) -> dict[str, list[int]]:
    return {
        key: np.reshape(each, (-1, 3))[:, axes].ravel().tolist() for key, each in course.items()
    }


def _patches(c: Context) -> Value:
    taps = spatial(c, c.get("ksizes"))
    course = course_of(c, c[0].shape, taps)
    x = _windows(c, _windows(c, c[0], 1, course, taps), 0, course, taps)
    return c.reshape(c.transpose(x, [0, 1, 3, 2, 4, 5]), c.shape)


def _convolution(c: Context) -> Value:
    """Each plane of the output is an image, whose channels hold all the planes that it reads."""
    *taps, channels, filters = c[1].shape
    course = course_of(c, c[0].shape, taps)
    planes, *sides = spatial(c, c.shape)
    x = _windows(c, c.move_axis(c[0], 5, channel_axis(c), -1), 0, course, taps)
    images = (c.shape[0] * planes, taps[0] * channels, *spatial(c, c[0].shape)[1:])
    x = c.reshape(c.transpose(x, [0, 1, 2, 5, 3, 4]), images)
    kernel = c.reshape(c.transpose(c[1], [4, 0, 3, 1, 2]), [filters, images[1], *taps[1:]])
    y = on_images(
        c, "Conv", x, [images, (images[0], filters, *sides)], kernel, **_part(course, [1, 2])
    )
    return c.move_axis(c.reshape(y, [-1, planes, filters, *sides]), 5, 2, channel_axis(c))


def _pooling(operator: str) -> Rule:
    def rule(c: Context) -> Value:
        """First within each plane, and then across them."""
        taps, batch, channels = spatial(c, c.get("ksize")), c.shape[0], c.shape[channel_axis(c)]
        course, (planes, *sides) = course_of(c, c[0].shape, taps), spatial(c, c[0].shape)
        shapes = [(batch * planes, channels, *each) for each in (sides, spatial(c, c.shape)[1:])]
        x = c.reshape(c.move_axis(c[0], 5, channel_axis(c), 2), shapes[0])
        x = on_images(c, operator, x, shapes, kernel_shape=taps[1:], **_part(course, [1, 2]))
        x = c.reshape(c.move_axis(x, 4, 1, -1), [batch, planes, -1])
        x = c.node(operator, c.transpose(x, [0, 2, 1]), kernel_shape=taps[:1], **_part(course, [0]))
        y = c.reshape(c.transpose(x, [0, 2, 1]), [batch, *spatial(c, c.shape), channels])
        return c.move_axis(y, 5, -1, channel_axis(c))

    return rule


RULES: dict[str, Rule] = {
    "AvgPool3D": _pooling("AveragePool"),
    "Conv3D": _convolution,
    "ExtractImagePatches": _patches,
    "MaxPool3D": _pooling("MaxPool"),
}
