"""A rule for each of TensorFlow's ops, in a file for each family."""

from wafersim.tf.tracing.ops import (
    elementwise,
    indices,
    losses,
    normalization,
    products,
    randomness,
    reductions,
    shapes,
    volumes,
    windows,
)
from wafersim.tf.tracing.ops.context import Rule

RULES: dict[str, Rule] = {
    **elementwise.RULES,
    **indices.RULES,
    **losses.RULES,
    **normalization.RULES,
    **products.RULES,
    **randomness.RULES,
    **reductions.RULES,
    **shapes.RULES,
    **volumes.RULES,
    **windows.RULES,
}
