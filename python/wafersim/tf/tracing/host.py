"""What TensorFlow computes on the host before each step: whatever needs no weight."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from wafersim.tf.tracing import raw
from wafersim.tf.tracing.order import in_order
from wafersim.tf.tracing.program import Op, Tensor

_GIVEN = {"Const", "Input", "Resource", "LossFactor"}


def ops_behind(tensors: Sequence[Tensor]) -> list[Op]:
    return in_order((each.op for each in tensors), lambda op: (each.op for each in op.inputs))


class HostProgram:
    def __init__(self, results: Sequence[Tensor]) -> None:
        self._results = [x.op.inputs[0] if x.op.type == "LossFactor" else x for x in results]
        ops = ops_behind(self._results)
        self.ops = [op for op in ops if op.type not in _GIVEN]
        operands = {each for op in self.ops for each in op.inputs}
        self._inputs = [each for each in operands if each.op.type == "Input"]
        with raw.eager_mode():
            self._constants = {
                each: each.op.attributes["handle"]
                if each.op.type == "Resource"
                else tf.constant(each.value, each.dtype)
                for each in operands
                if each.op.type in ("Const", "Resource")
            }

    def run(self, batch: Sequence[ArrayLike]) -> list[ArrayLike]:
        computed = self._compute(batch) if self.ops else {}

        def result(x: Tensor) -> Any:
            if x.op.type == "Input":
                return batch[x.op.attributes["number"]]
            return computed[x].numpy() if x.value is None else x.value

        return list(map(result, self._results))

    def _compute(self, batch: Sequence[ArrayLike]) -> dict[Tensor, Any]:
        values = dict(self._constants)
        with raw.eager_mode():
            for each in self._inputs:
                given = batch[each.op.attributes["number"]]
                values[each] = tf.constant(np.asarray(given, each.dtype.as_numpy_dtype), each.dtype)
            for op in self.ops:
                made = raw.call(op.type, [values[each] for each in op.inputs], op.attributes)
                values.update(zip(op.outputs, made, strict=True))
        return values
