"""ATen's ops as ONNX's operators. PyTorch decomposes every other op into these."""

from typing import Any

from wafersim.pytorch.tracing.families import (
    elementwise,
    indexing,
    normalization,
    products,
    reductions,
    shapes,
    windows,
)
from wafersim.pytorch.tracing.lowering import LOWERINGS, Lower

FAMILIES = (elementwise, indexing, normalization, products, reductions, shapes, windows)


def lowering_of(op: Any) -> Lower | None:
    return LOWERINGS.get(op) or LOWERINGS.get(op.overloadpacket)
