"""Arithmetic, activations and logic."""

from typing import Any

import torch

from wafersim.nodes import Kind, Value
from wafersim.pytorch.tracing.lowering import Lowering, Untranslatable, kind_of, lowers
from wafersim.pytorch.tracing.trace import Symbol

aten = torch.ops.aten


def _direct(op: Any, operator: str, kind: Kind | None = None) -> None:
    """Its operands are cast to `kind`, by default that of the result."""
    lowers(op)(lambda g, *operands: g.op(operator, *(g.cast(each, kind) for each in operands)))


_NAMED_ALIKE = (
    "Abs Neg Sign Reciprocal Sqrt Exp Expm1 Log Log1p Erf Sin Cos Tan Floor Ceil Mul Pow "
    "Relu Sigmoid Tanh Mish HardSwish Selu"
)
for _operator in _NAMED_ALIKE.split():
    _direct(getattr(aten, _operator.lower()), _operator)
_direct(aten.round.default, "Round")
_direct(aten.silu, "Swish")
_direct(aten.maximum, "Max")
_direct(aten.minimum, "Min")
_direct(aten.remainder, "Mod")
_direct(aten.isnan, "IsNaN", "f")
_direct(aten.isinf, "IsInf", "f")


def _logic(operator: str) -> None:
    @lowers(getattr(aten, f"bitwise_{operator.lower()}"))
    def bitwise(g: Lowering, *operands: Any) -> Value:
        if g.result.dtype != torch.bool:
            raise Untranslatable("of whole numbers")
        return g.op(operator, *map(g.cast, operands))

    _direct(getattr(aten, f"logical_{operator.lower()}"), operator)


for _operator in ("And", "Or", "Xor", "Not"):
    _logic(_operator)

_COMPARISONS = {
    aten.eq: "Equal",
    aten.lt: "Less",
    aten.le: "LessOrEqual",
    aten.gt: "Greater",
    aten.ge: "GreaterOrEqual",
}


@lowers(*_COMPARISONS)
def _compare(g: Lowering, a: Symbol, b: Any) -> Value:
    return g.op(_COMPARISONS[g.call.op.overloadpacket], a, b)


@lowers(aten.ne)
def _differ(g: Lowering, a: Symbol, b: Any) -> Value:
    return g.op("Not", g.op("Equal", a, b))


def _scaled(g: Lowering, x: Any, factor: float) -> Value:
    return g.cast(x) if factor == 1 else g.op("Mul", g.cast(x), g.cast(factor))


@lowers(aten.add)
def _add(g: Lowering, a: Symbol, b: Any, alpha: float = 1) -> Value:
    return g.op("Or" if g.result.dtype == torch.bool else "Add", g.cast(a), _scaled(g, b, alpha))


@lowers(aten.sub)
def _subtract(g: Lowering, a: Symbol, b: Any, alpha: float = 1) -> Value:
    return g.op("Sub", g.cast(a), _scaled(g, b, alpha))


@lowers(aten.rsub)
def _subtract_from(g: Lowering, a: Symbol, b: Any, alpha: float = 1) -> Value:
    return _subtract(g, b, a, alpha)


@lowers(aten.div)
def _divide(g: Lowering, a: Symbol, b: Any, rounding_mode: str | None = None) -> Value:
    # A 16-bit quotient of whole numbers may round to the next one.
    wide = {"wide": True} if rounding_mode else {}
    quotient = g.op("Div", g.cast(a, "f"), g.cast(b, "f"), **wide)
    if rounding_mode is None:
        return quotient
    whole = g.op("Floor", quotient, **wide) if rounding_mode == "floor" else quotient
    return _truncate(g, whole)


@lowers(aten.floor_divide)
def _floor_divide(g: Lowering, a: Symbol, b: Any) -> Value:
    return _divide(g, a, b, "floor")


@lowers(aten.trunc)
def _truncate(g: Lowering, x: Any) -> Value:
    whole = g.op("Cast", x, to=7)
    return g.op("Cast", whole, to=1) if g.result.dtype.is_floating_point else whole


@lowers(aten.fmod)
def _fmod(g: Lowering, a: Symbol, b: Any) -> Value:
    return g.op("Mod", g.cast(a), g.cast(b), fmod=1)


@lowers(aten.rsqrt)
def _reciprocal_root(g: Lowering, x: Symbol) -> Value:
    return g.op("Reciprocal", g.op("Sqrt", g.cast(x)))


@lowers(aten.clamp)
def _clamp(g: Lowering, x: Symbol, min: Any = None, max: Any = None) -> Value:
    return g.op("Clip", g.cast(x), *(None if each is None else g.cast(each) for each in (min, max)))


@lowers(aten.hardtanh)
def _hardtanh(g: Lowering, x: Symbol, min_val: float = -1, max_val: float = 1) -> Value:
    return g.op("Min", g.op("Max", x, g.cast(min_val)), g.cast(max_val))


@lowers(aten.gelu)
def _gelu(g: Lowering, x: Symbol, approximate: str = "none") -> Value:
    return g.op("Gelu", x, approximate=approximate)


@lowers(aten.leaky_relu)
def _leaky_relu(g: Lowering, x: Symbol, negative_slope: float = 0.01) -> Value:
    return g.op("LeakyRelu", x, alpha=float(negative_slope))


@lowers(aten.elu)
def _elu(
    g: Lowering, x: Symbol, alpha: float = 1, scale: float = 1, input_scale: float = 1
) -> Value:
    if input_scale == 1:
        return g.op("Selu", x, alpha=float(alpha), gamma=float(scale))
    below = g.op("Elu", _scaled(g, x, input_scale), alpha=float(alpha))
    return g.op("Mul", g.op("Where", g.op("Greater", x, 0.0), x, below), float(scale))


@lowers(aten.softplus)
def _softplus(g: Lowering, x: Symbol, beta: float = 1, threshold: float = 20) -> Value:
    scaled = _scaled(g, x, beta)
    soft = g.op("Div", g.op("Softplus", scaled), float(beta))
    return g.op("Where", g.op("Greater", scaled, float(threshold)), x, soft)


@lowers(aten.log_sigmoid)
def _log_sigmoid(g: Lowering, x: Symbol) -> Value:
    return g.op("Neg", g.op("Softplus", g.op("Neg", x)))


@lowers(aten.where.self)
def _where(g: Lowering, condition: Symbol, a: Any, b: Any) -> Value:
    return g.op("Where", condition, g.cast(a), g.cast(b))


@lowers(aten.masked_fill)
def _masked_fill(g: Lowering, x: Symbol, mask: Symbol, value: Any) -> Value:
    return _where(g, mask, value, x)


@lowers(aten._to_copy)
def _convert(g: Lowering, x: Symbol, **_: Any) -> Value:
    if g.result.dtype.is_complex:
        raise Untranslatable("to complex numbers")
    return g.cast(x)


@lowers(aten.detach)
def _detach(g: Lowering, x: Symbol) -> Value:
    return g.op("StopGradient", x) if kind_of(x.dtype) == "f" else g.value(x)


@lowers(aten.dropout)
def _dropout(g: Lowering, x: Symbol, rate: float, train: bool) -> Value:
    return g.op("Dropout", x, float(rate))


@lowers(aten.feature_dropout)
def _channel_dropout(g: Lowering, x: Symbol, rate: float, train: bool) -> Value:
    return g.op("Dropout", x, float(rate), noise_shape=[*x.shape[:2], *[1] * (x.rank - 2)])
