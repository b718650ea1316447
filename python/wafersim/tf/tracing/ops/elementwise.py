"""Arithmetic, activations, comparisons and casts."""

import math
from collections.abc import Callable

from wafersim.nodes import Value
from wafersim.tf.tracing.ops.context import Context, Operand, Rule, same_as
from wafersim.tf.tracing.refusals import Untranslatable

_ONNX_TYPES = {"float32": 1, "int64": 7, "bool": 9, "float16": 10, "bfloat16": 16}

_SAME_NAMES = """Abs Ceil Cos Elu Equal Erf Exp Expm1 Floor Greater IsInf Less Log Log1p Mul Neg
Reciprocal Relu Round Selu Sigmoid Sign Sin Softplus Softsign Sqrt StopGradient Sub Tan Tanh"""
_OTHER_NAMES = {
    "AddN": "Sum",
    "AddV2": "Add",
    "ClipByValue": "Clip",
    "Div": "Div",
    "FloorMod": "Mod",
    "GreaterEqual": "GreaterOrEqual",
    "Inv": "Reciprocal",
    "IsNan": "IsNaN",
    "LessEqual": "LessOrEqual",
    "LogicalAnd": "And",
    "LogicalNot": "Not",
    "LogicalOr": "Or",
    "Pow": "Pow",
    "RealDiv": "Div",
    "Rint": "Round",
    "SelectV2": "Where",
    "TruncateDiv": "Div",
}


def as_real(c: Context, x: Operand) -> Value:
    return c.node("Cast", x, to=_ONNX_TYPES["float32"])


def _as_output(c: Context, x: Operand) -> Value:
    dtype = c.op.outputs[0].dtype
    real = "float32" if c.wide else c.op.origin.format or "float32"
    name = real if dtype.is_floating else "bool" if dtype.is_bool else "int64"
    return c.node("Cast", x, to=_ONNX_TYPES[name])


def _square(c: Context, x: Operand) -> Value:
    return c.node("Mul", x, x)


def _bias_add(c: Context) -> Value:
    trailing = len(c.shape) - 2 if c.get("data_format") == "NCHW" else 0
    bias = c.reshape(c[1], [c[1].size, *[1] * trailing]) if trailing else c[1]
    return c.node("Add", c[0], bias)


def _select(c: Context) -> Value:
    """Here a vector chooses along the first axis."""
    shape = [*c[0].shape, *[1] * (len(c.shape) - len(c[0].shape))]
    return c.node("Where", c.reshape(c[0], shape), c[1], c[2])


def _zero_where(place: int, compute: Callable[[Context, Value], Value]) -> Rule:
    """0 where that input is 0. There `compute` gets 1 for the second, so that no NaN flows back."""

    def rule(c: Context) -> Value:
        is_zero = c.node("Equal", c[place], 0.0)
        return c.node("Where", is_zero, 0.0, compute(c, c.node("Where", is_zero, 1.0, c[1])))

    return rule


def _exponentials(c: Context, combination: str) -> Value:
    both = c.node("Exp", c[0]), c.node("Exp", c.node("Neg", c[0]))
    return c.node("Mul", c.node(combination, *both), 0.5)


def _floor_divide(c: Context) -> Value:
    return _as_output(c, c.node("Floor", c.node("Div", as_real(c, c[0]), as_real(c, c[1]))))


def _custom_gradient(c: Context) -> Value:
    if c.target.training:
        raise Untranslatable("in training, where tf.stop_gradient can often take its place")
    return c.value(c[0])


RULES: dict[str, Rule] = {
    **{name: same_as(name) for name in _SAME_NAMES.split()},
    **{name: same_as(operator) for name, operator in _OTHER_NAMES.items()},
    "BiasAdd": _bias_add,
    "Cast": lambda c: _as_output(c, c[0]),
    "Cosh": lambda c: _exponentials(c, "Add"),
    "CustomGradient": _custom_gradient,
    "DivNoNan": _zero_where(1, lambda c, y: c.node("Div", c[0], y)),
    "Erfc": lambda c: c.node("Sub", 1.0, c.node("Erf", c[0])),
    "FloorDiv": _floor_divide,
    "IsFinite": lambda c: c.node("Less", c.node("Abs", c[0]), math.inf),
    "LeakyRelu": lambda c: c.node("LeakyRelu", c[0], alpha=c.get("alpha")),
    "LogSoftmax": same_as("LogSoftmax", axis=-1),
    # A tie's gradient goes to TensorFlow's first operand, and to the operator's last.
    "Maximum": lambda c: c.node("Max", c[1], c[0]),
    "Minimum": lambda c: c.node("Min", c[1], c[0]),
    "Mod": same_as("Mod", fmod=1),
    "MulNoNan": _zero_where(1, lambda c, y: c.node("Mul", c[0], y)),
    "NotEqual": lambda c: c.node("Not", c.node("Equal", c[0], c[1])),
    "Relu6": lambda c: c.node("Clip", c[0], 0.0, 6.0),
    "Rsqrt": lambda c: c.node("Reciprocal", c.node("Sqrt", c[0])),
    "Select": _select,
    "Sinh": lambda c: _exponentials(c, "Sub"),
    "Softmax": same_as("Softmax", axis=-1),
    "Square": lambda c: _square(c, c[0]),
    "SquaredDifference": lambda c: _square(c, c.node("Sub", c[0], c[1])),
    "TruncateMod": same_as("Mod", fmod=1),
    "Xdivy": _zero_where(0, lambda c, y: c.node("Div", c[0], y)),
    "Xlog1py": _zero_where(0, lambda c, y: c.node("Mul", c[0], c.node("Log1p", y))),
    "Xlogy": _zero_where(0, lambda c, y: c.node("Mul", c[0], c.node("Log", y))),
}
