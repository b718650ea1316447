"""Dropout, and noise for each sample in training. The host draws any other random numbers."""

from wafersim.nodes import Value
from wafersim.tf.tracing.ops.context import Context, Rule
from wafersim.tf.tracing.refusals import Untranslatable


def _dropout(c: Context) -> Value:
    x, noise = c.value(c[0]), c.get("noise_shape")
    if c.get("gain") != 1:
        x = c.node("Mul", x, c.get("gain"))
    return c.node("Dropout", x, c.get("rate"), noise_shape=None if noise == c.shape else noise)


def _noise(operator: str) -> Rule:
    def rule(c: Context) -> Value:
        # Outside training, a device would draw the same in each step.
        if c.shape[:1] != (c.target.graph.batch,) or not c.target.training:
            raise Untranslatable
        return c.node(operator, c.node("Expand", 0.0, c.shape))

    return rule


RULES: dict[str, Rule] = {
    "Dropout": _dropout,
    "RandomStandardNormal": _noise("RandomNormalLike"),
    "RandomUniform": _noise("RandomUniformLike"),
}
