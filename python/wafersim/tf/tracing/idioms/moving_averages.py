"""Assignments of the form `variable = momentum * variable + gain * statistic`."""

from collections import defaultdict
from dataclasses import dataclass

from wafersim.tf.tracing.idioms.matching import operands, scaled, unshaped
from wafersim.tf.tracing.program import Program, Tensor

_DEEPEST = 8  # An average is made with few ops.


@dataclass(frozen=True)
class Average:
    variable: Tensor
    momentum: float
    gain: float


def moving_averages(program: Program) -> dict[Tensor, Average]:
    """By their statistics."""
    averages = {}
    for write in program.writes:
        terms: dict[Tensor, float] = defaultdict(float)
        _add_terms(write.value, 1, terms, _DEEPEST)
        momentum = terms.pop(write.variable, 0)
        if len(terms) == 1:
            ((statistic, gain),) = terms.items()
            averages[statistic] = Average(write.variable, momentum, gain)
    return averages


def _add_terms(x: Tensor, factor: float, terms: dict[Tensor, float], depth: int) -> None:
    x = unshaped(x)
    inner, scale = scaled(x)
    if depth and inner is not x:
        _add_terms(inner, factor * scale, terms, depth - 1)
    elif depth and (pair := operands(x, "AddV2", "Sub")):
        _add_terms(pair[0], factor, terms, depth - 1)
        _add_terms(pair[1], -factor if x.op.type == "Sub" else factor, terms, depth - 1)
    else:
        terms[x] += factor
