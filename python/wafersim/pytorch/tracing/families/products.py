"""Matrix products."""

from collections.abc import Sequence
from typing import Any

import torch

from wafersim.nodes import Value
from wafersim.pytorch.tracing.lowering import Lowering, lowers
from wafersim.pytorch.tracing.trace import Symbol

aten = torch.ops.aten


@lowers(aten.matmul, aten.mm.default, aten.bmm.default, aten.mv, aten.dot)
def _product(g: Lowering, a: Symbol, b: Symbol) -> Value:
    return _times_matrix(g, a, b) if b.rank == 2 else g.op("MatMul", a, b)


def _times_matrix(g: Lowering, x: Symbol, matrix: Any) -> Value:
    """Rows that repeat, as a first hidden state does for each sample, are multiplied once.

    That leaves the translator free to see the batch in them.
    """
    rows = g.value(x)
    repeated = [axis for axis in g.repeated_axes(x) if axis < x.rank - 1]
    for axis in repeated:
        rows = g.slice(rows, axis, 0, 1)
    product = g.op("MatMul", rows, matrix)
    return g.op("Expand", product, g.result.shape) if repeated else product


@lowers(aten.linear)
def _linear(g: Lowering, x: Symbol, weight: Symbol, bias: Symbol | None = None) -> Value:
    product = _times_matrix(g, x, g.op("Transpose", weight))
    return product if bias is None else g.op("Add", product, bias)


@lowers(aten.addmm.default, aten.baddbmm.default)
def _added_product(
    g: Lowering, bias: Symbol, a: Symbol, b: Symbol, beta: float = 1, alpha: float = 1
) -> Value:
    product = _product(g, a, b)
    if alpha != 1:
        product = g.op("Mul", product, float(alpha))
    if beta == 0:
        return product
    return g.op("Add", product, bias if beta == 1 else g.op("Mul", bias, float(beta)))


@lowers(aten.einsum)
def _einsum(g: Lowering, equation: str, operands: Sequence[Symbol], path: Any = None) -> Value:
    return g.op("Einsum", *operands, equation=equation)


@lowers(aten.bilinear)
def _bilinear(g: Lowering, a: Symbol, b: Symbol, weight: Symbol, bias: Any = None) -> Value:
    product = g.op("Einsum", a, weight, b, equation="...i,oij,...j->...o")
    return product if bias is None else g.op("Add", product, bias)


@lowers(aten.scaled_dot_product_attention)
def _attention(
    g: Lowering,
    query: Symbol,
    key: Symbol,
    value: Symbol,
    attn_mask: Symbol | None = None,
    dropout_p: float = 0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Value:
    return g.op("Attention", query, key, value, attn_mask, is_causal=is_causal, scale=scale)
