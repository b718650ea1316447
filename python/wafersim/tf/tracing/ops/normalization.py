"""The normalizations, as `idioms/` has found them."""

import math

from wafersim.nodes import Value
from wafersim.tf.tracing.ops.context import Context, Rule
from wafersim.tf.tracing.refusals import Untranslatable


def _over_the_batch(c: Context) -> Value:
    if not c.get("frozen") and not c.target.training:
        raise Untranslatable("by the batch's statistics outside training; pass training=False")
    rank, axis = len(c.shape), c.get("axis")
    vectors = [c.reshape(x, [x.size]) if len(x.shape) > 1 else x for x in c.op.inputs[1:]]
    settings = {key: c.get(key) for key in ("epsilon", "momentum", "frozen", "unbiased")}
    y = c.node("BatchNormalization", c.move_axis(c[0], rank, axis, 1), *vectors, **settings)
    return c.move_axis(y, rank, 1, axis)


def _within_samples(c: Context) -> Value:
    axes = c.get("axes")
    order = [axis for axis in range(len(c.shape)) if axis not in axes] + axes
    shape = [c.shape[axis] for axis in axes]
    ones = c.node("Expand", 1.0, shape) if math.prod(shape) > 1 else [1.0]
    x = c.transpose(c[0], order)
    y = c.node("LayerNormalization", x, ones, axis=-len(axes), epsilon=c.get("epsilon"))
    y = c.transpose(y, [order.index(axis) for axis in range(len(order))])
    for operator, operand, neutral in (("Mul", c[1], 1), ("Add", c[2], 0)):
        y = y if operand.number == neutral else c.node(operator, y, operand)
    return y


RULES: dict[str, Rule] = {
    "BatchNormalization": _over_the_batch,
    "LayerNormalization": _within_samples,
}
