"""Tensor lists, in which a loop such as a recurrent layer's keeps its steps."""

from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf

from wafersim.tf.tracing.program import Op, Program, Tensor, constant

Items = Sequence[Tensor | None]  # None was never set, and reads as zeros.


def _list(op: Op, items: Items) -> list[Tensor]:
    held = [each for each in items if each is not None]
    return [Op("List", held, {"items": items}, op.origin).output((), tf.variant)]


def _items(op: Op) -> list[Tensor | None]:
    if op.inputs[0].op.type != "List":
        raise ValueError("of a list that depends on the data")
    return list(op.inputs[0].op.attributes["items"])


def _whole_number(tensor: Tensor) -> int:
    if tensor.value is None:
        raise ValueError("at a place that depends on the data")
    return int(tensor.value)


def _filled(op: Op) -> list[Tensor]:
    items = _items(op)
    model = next((each for each in items if each and each.fixed_shape is not None), None)
    if model is None:
        raise ValueError("of a list with no item of fixed shape")
    zeros = constant(np.broadcast_to(0, model.shape), model.dtype) if None in items else model
    return [each or zeros for each in items]


def _from_tensor(program: Program, op: Op) -> list[Tensor]:
    whole = op.inputs[0]
    if whole.fixed_shape is None:
        raise ValueError("of a shape that depends on the data")
    return _list(op, program.add(Op("Unpack", [whole], {"num": whole.shape[0]}, op.origin)))


def _set(program: Program, op: Op) -> list[Tensor]:
    items, place = _items(op), _whole_number(op.inputs[1])
    items += [None] * (place + 1 - len(items))
    items[place] = op.inputs[2]
    return _list(op, items)


def _stack(program: Program, op: Op) -> list[Tensor]:
    items = _filled(op)
    return [program.apply("Pack", *items, origin=op.origin, N=len(items), axis=0)]


LIST_OPS: dict[str, Callable[[Program, Op], list[Tensor]]] = {
    "TensorListFromTensor": _from_tensor,
    "TensorListReserve": lambda _, op: _list(op, [None] * _whole_number(op.inputs[1])),
    "TensorListSetItem": _set,
    "TensorListGetItem": lambda _, op: [_filled(op)[_whole_number(op.inputs[1])]],
    "TensorListLength": lambda _, op: [constant(len(_items(op)), tf.int32)],
    "TensorListStack": _stack,
}
