"""Whether the program of one trace serves another."""

from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import torch

from wafersim.places import Place
from wafersim.pytorch.nests import map_nest
from wafersim.pytorch.tracing.trace import Call, Symbol, Trace

aten = torch.ops.aten

# Their numbers are extents, which the batch may be among.
_SIZED = {aten.reshape.default, aten.expand.default, aten.slice.Tensor, aten.slice_scatter.default}


@dataclass(frozen=True)
class Difference:
    what: str
    place: Place | None = None


def first_difference(old: Trace, new: Trace) -> Difference | None:
    for was, now in zip_longest(old.inputs, new.inputs):
        if was is None or now is None:
            return Difference(f"it gets {len(new.inputs)} tensors, and had {len(old.inputs)}")
        if was != now:
            return Difference(f"{new.inputs[now]} is {_described(now)}, and was {_described(was)}")
    for before, call in zip_longest([*old.calls, *old.draws], [*new.calls, *new.draws]):
        if call is None:
            return Difference(f"it no longer calls {before.name}", before.place)
        if before is None or (before.place != call.place and before != call):
            had = f", where it had called {before.name}" if before else " too"
            return Difference(f"it now calls {call.name}{had}", call.place)
        if before != call and repr(before) != repr(call):  # A NaN equals nothing.
            return Difference(f"{call.name} has other arguments", call.place)
        constants = (each for each in call.operands if each in new.constants)
        if not all(_same(old.constants.get(each), new.constants[each]) for each in constants):
            return Difference(f"{call.name} reads a tensor of other values", call.place)
    if old.weights != new.weights:
        return Difference("other parameters require a gradient")
    return None if old.outputs == new.outputs else Difference("it returns other values")


def is_shortened(full: Trace, short: Trace, calls: list[Call]) -> bool:
    """Whether, as far as these calls of `full` go, `short` is the same with fewer samples."""
    if len(full.calls) != len(short.calls) or len(full.inputs) != len(short.inputs):
        return False
    chosen = {call.results[0] for call in calls}
    constants = {symbol.number: values for symbol, values in short.constants.items()}
    for call, other in zip(full.calls, short.calls, strict=True):
        if call.results[0] not in chosen:
            continue
        if _without_shapes(call) != _without_shapes(other):
            return False
        for symbol in full.constants.keys() & call.operands:
            if not _starts_with(full.constants[symbol], constants.get(symbol.number)):
                return False
    return True


def _without_shapes(call: Call) -> Any:
    arguments = call.operands if call.op in _SIZED else (call.args, call.kwargs)
    return call.op, map_nest(lambda symbol: symbol.number, arguments, Symbol)


def _starts_with(whole: torch.Tensor, part: torch.Tensor | None) -> bool:
    if part is None or part.dim() != whole.dim():
        return False
    return _same(whole[tuple(slice(extent) for extent in part.shape)], part)


def _same(a: torch.Tensor | None, b: torch.Tensor) -> bool:
    return a is not None and a.shape == b.shape and bool(((a == b) | (a != a) & (b != b)).all())


def _described(symbol: Symbol) -> str:
    return f"{str(symbol.dtype).removeprefix('torch.')} {list(symbol.shape)}"
