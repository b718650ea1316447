"""`tf.boolean_mask`, whose rows nobody can count in advance.

Each tensor of chosen rows has a twin with all the rows, and a sum of it leaves the others out.
"""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from wafersim.tf.tracing.idioms.matching import unshaped
from wafersim.tf.tracing.program import Op, Program, Tensor, constant

_ROW_BY_ROW = """Abs AddV2 BiasAdd Cast Equal Exp Greater GreaterEqual Less LessEqual Log Log1p
LogSoftmax Maximum Minimum Mul Neg OneHot Pow RealDiv Relu Select SelectV2 Sigmoid Softmax Softplus
SparseSoftmaxCrossEntropyWithLogits Sqrt Square SquaredDifference Sub Tanh ZerosLike"""


@dataclass(frozen=True)
class _Twin:
    rows: Tensor
    mask: Tensor  # A vector.


class Selections:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._twins: dict[Tensor, _Twin] = {}

    def is_of_chosen_rows(self, x: Tensor) -> bool:
        return x in self._twins or _mask_behind(x) is not None

    def outputs_of(self, op: Op, usual: list[Tensor]) -> list[Tensor]:
        """The usual ones, unless the twins give a result of fixed shape."""
        if op.type in ("GatherV2", "GatherNd") and (mask := _mask_behind(op.inputs[1])):
            self._choose(op, mask)
        twins = [self._twins[each] for each in op.inputs if each in self._twins]
        if len({unshaped(each.mask) for each in twins}) != 1:
            return usual
        if (result := self._of_fixed_shape(op, twins[0])) is not None:
            return [result]
        if self._is_row_by_row(op, twins[0]):
            inputs = [self._twins[x].rows if x in self._twins else x for x in op.inputs]
            rows = self._program.add(Op(op.type, inputs, op.attributes, op.origin))[0]
            self._twins[usual[0]] = _Twin(rows, twins[0].mask)
        return usual

    def _choose(self, op: Op, mask: Tensor) -> None:
        rows, rank = op.inputs[0], len(mask.shape)
        is_of_rows = op.type == "GatherNd" or (
            op.inputs[2].number == 0 and op.inputs[1].op.type == "Squeeze"
        )
        if not is_of_rows or (rows.fixed_shape or ())[:rank] != mask.shape:
            return
        rows, mask = (
            self._program.apply(
                "Reshape", x, constant([-1, *x.shape[rank:]], tf.int32), origin=op.origin
            )
            for x in (rows, mask)
        )
        # An id that is left out, such as -1, may lie in no table.
        safe = self._masked(op, _Twin(rows, mask)) if rows.dtype.is_integer else rows
        self._twins[op.outputs[0]] = _Twin(safe, mask)

    def _masked(self, op: Op, twin: _Twin) -> Tensor:
        zeros = constant(np.broadcast_to(0, twin.rows.shape), twin.rows.dtype)
        return self._program.apply("Select", twin.mask, twin.rows, zeros, origin=op.origin)

    def _is_row_by_row(self, op: Op, twin: _Twin) -> bool:
        others = [each.fixed_shape for each in op.inputs if each not in self._twins]
        if op.type == "MatMul":
            return op.inputs[1] not in self._twins and not op.attributes["transpose_a"]
        if op.type in ("Sum", "Mean", "Max", "Min"):
            return not _takes_rows(op, twin)
        are_shared = all(each is not None and len(each) < len(twin.rows.shape) for each in others)
        return op.type in _ROW_BY_ROW.split() and are_shared

    def _of_fixed_shape(self, op: Op, twin: _Twin) -> Tensor | None:
        def apply(type: str, *inputs: Tensor, **attributes: object) -> Tensor:
            return self._program.apply(type, *inputs, origin=op.origin, **attributes)

        def count(dtype: object) -> Tensor:
            return apply("Sum", apply("Cast", twin.mask, DstT=dtype), constant(0, tf.int32))

        if op.type == "ScatterNd" and (mask := _mask_behind(op.inputs[0])):
            is_inverse = unshaped(mask) is unshaped(twin.mask) and op.inputs[2].value is not None
            return apply("Reshape", self._masked(op, twin), op.inputs[2]) if is_inverse else None
        if op.type == "Size":
            dtype = op.attributes["out_type"]
            return apply("Mul", count(dtype), constant(twin.rows.size // twin.mask.size, dtype))
        if op.type not in ("Sum", "Mean") or not _takes_rows(op, twin):
            return None
        masked = self._masked(op, twin)
        whole = apply(op.type, masked, op.inputs[1], **op.attributes)
        if op.type == "Sum":
            return whole
        share = apply("RealDiv", count(whole.dtype), constant(twin.mask.size, whole.dtype))
        return apply("RealDiv", whole, share)


def _takes_rows(op: Op, twin: _Twin) -> bool:
    axes = op.inputs[1].value
    return axes is None or bool((axes % len(twin.rows.shape) == 0).any())


def _mask_behind(places: Tensor) -> Tensor | None:
    op = places.op.inputs[0].op if places.op.type == "Squeeze" else places.op
    is_mask = op.type == "Where" and op.inputs[0].fixed_shape and op.inputs[0].dtype.is_bool
    return op.inputs[0] if is_mask else None
