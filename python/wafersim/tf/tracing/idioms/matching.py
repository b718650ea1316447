"""Small questions about how a tensor was made."""

from collections.abc import Iterator

from wafersim.tf.tracing.program import Tensor

_RESHAPES = ("Reshape", "Squeeze", "ExpandDims")


def operands(x: Tensor, *types: str) -> tuple[Tensor, ...]:
    """Those of its op, if that is of such a type."""
    fits = x.op.type in types and all(each.fixed_shape is not None for each in x.op.inputs)
    return tuple(x.op.inputs) if fits else ()


def either_way(x: Tensor, *types: str) -> Iterator[tuple[Tensor, Tensor]]:
    """The two operands of a sum or a product, in both orders."""
    if pair := operands(x, *types):
        yield pair[0], pair[1]
        yield pair[1], pair[0]


def unshaped(x: Tensor, *others: str) -> Tensor:
    """What it was before any reshapes, and ops of those other types."""
    while given := operands(x, *_RESHAPES, *others):
        x = given[0]
    return x


def scaled(x: Tensor) -> tuple[Tensor, float]:
    """As another tensor times a number, which may be 1."""
    for other, factor in either_way(x, "Mul"):
        if factor.number is not None and other.shape == x.shape:
            return other, factor.number
    given = operands(x, "RealDiv", "Div")
    if given and given[1].number and given[0].shape == x.shape:
        return given[0], 1 / given[1].number
    return x, 1.0
