"""Dropout, and noise for each sample. The host draws any other random numbers."""

from wafersim.nodes import Value
from wafersim.tf.tracing.ops.context import Context, Rule
from wafersim.tf.tracing.ops.elementwise import as_real
from wafersim.tf.tracing.refusals import Untranslatable


def _dropout(c: Context) -> Value:
    x, noise = c.value(c[0]), c.get("noise_shape")
    if c.get("gain") != 1:
        x = c.node("Mul", x, c.get("gain"))
    return c.node("Dropout", x, c.get("rate"), noise_shape=None if noise == c.shape else noise)


def _noise(operator: str) -> Rule:
    def rule(c: Context) -> Value:
        samples, batch = c.target.samples, c.target.graph.batch
        if samples is None or c.shape[:1] != (batch,):
            raise Untranslatable("without a batch axis")
        # The operator takes its shape, and so the batch, from an input.
        ones = [1] * (len(samples.shape) - 1)
        axes = list(range(1, len(samples.shape)))
        first = c.node("Slice", samples, [0] * len(ones), ones, axes) if axes else samples
        column = c.reshape(as_real(c, first), [batch, *[1] * (len(c.shape) - 1)])
        return c.node(operator, c.node("Expand", column, c.shape))

    return rule


RULES: dict[str, Rule] = {
    "Dropout": _dropout,
    "RandomStandardNormal": _noise("RandomNormalLike"),
    "RandomUniform": _noise("RandomUniformLike"),
}
