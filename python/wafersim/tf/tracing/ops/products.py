"""Matrix products."""

from wafersim.nodes import Value
from wafersim.tf.tracing.ops.context import Context, Rule


def _product(*flags: str) -> Rule:
    def rule(c: Context) -> Value:
        operands = (
            c.move_axis(x, len(x.shape), -1, -2) if c.get(flag) else x
            for x, flag in zip(c.op.inputs, flags, strict=True)
        )
        return c.node("MatMul", *operands)

    return rule


RULES: dict[str, Rule] = {
    "BatchMatMulV2": _product("adj_x", "adj_y"),
    "Einsum": lambda c: c.node("Einsum", *c.op.inputs, equation=c.get("equation")),
    "MatMul": _product("transpose_a", "transpose_b"),
}
