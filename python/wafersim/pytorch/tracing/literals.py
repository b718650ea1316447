"""Finds the line on which a script spells a huge number, such as a mask's -1e9."""

import ast
import linecache
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wafersim.places import Place

LARGEST_FLOAT16 = float(np.finfo(np.float16).max)


def place_of_literal(elements: NDArray[Any], used_at: Place | None) -> Place | None:
    """Of the largest finite element, in the file of its use. The nearest line is taken."""
    if used_at is None or elements.dtype.kind != "f":
        return None
    largest = np.abs(elements[np.isfinite(elements)]).max(initial=0)
    if largest <= LARGEST_FLOAT16:
        return None
    lines = [line for line, number in _literals(used_at.file) if np.isclose(number, largest)]
    nearest = min(lines, key=lambda line: abs(line - used_at.line), default=None)
    return None if nearest is None else replace(used_at, line=nearest)


@cache
def _literals(file: str) -> list[tuple[int, float]]:
    nodes = ast.walk(ast.parse("".join(linecache.getlines(file))))
    constants = [(each.lineno, each.value) for each in nodes if isinstance(each, ast.Constant)]
    return [(line, float(x)) for line, x in constants if isinstance(x, int | float) and x < 1e300]
