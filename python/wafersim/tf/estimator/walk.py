"""Questions about a TensorFlow graph."""

from collections.abc import Callable, Iterable
from typing import Any

from wafersim.places import Place, first_of_users

Op = Any
Tensor = Any
Variable = Any

_WRITES = ("Assign", "ResourceApply", "ResourceSparseApply", "ResourceScatter", "Scatter", "Apply")
_MEASURES = {"Shape", "ShapeN", "Size", "Rank", "ZerosLike", "OnesLike"}


def place_of(op: Op) -> Place | None:
    """The user's line that made it."""
    return first_of_users((frame.filename, frame.lineno) for frame in reversed(op.traceback))


def op_of(each: Op | Tensor | Variable) -> Op:
    return getattr(each, "op", each)


def ancestors(
    roots: Iterable[Op | Tensor], ends: Callable[[Tensor], bool] | None = None
) -> set[Op]:
    """The ops that run for these, themselves included, if the tensors that `ends` names are fed."""
    found = {op_of(root) for root in roots}
    waiting = list(found)
    while waiting:
        op = waiting.pop()
        makers = [each.op for each in op.inputs if ends is None or not ends(each)]
        new = {*makers, *op.control_inputs} - found
        found |= new
        waiting.extend(new)
    return found


def influenced_by(sources: Iterable[Tensor]) -> set[Op]:
    """The ops whose results depend on the values of these, and not only on their shapes."""
    found: set[Op] = set()
    waiting = list(sources)
    while waiting:
        for op in waiting.pop().consumers():
            if op not in found and op.type not in _MEASURES:
                found.add(op)
                waiting.extend(op.outputs)
    return found


def is_write(op: Op) -> bool:
    """Whether its first input is a variable that it changes."""
    return bool(op.type.startswith(_WRITES)) and op.type != "ScatterNd"


def writes_to(variables: Iterable[Variable]) -> list[Op]:
    """All but their initializers."""
    return [
        op
        for variable in variables
        for op in variable.handle.consumers()
        if is_write(op) and op is not variable.initializer
    ]


def uncast(tensor: Tensor) -> Tensor:
    """The real tensor of which it is only a copy."""
    while tensor.op.type in ("Cast", "Identity") and tensor.op.inputs[0].dtype.is_floating:
        tensor = tensor.op.inputs[0]
    return tensor
