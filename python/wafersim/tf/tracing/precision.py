"""Which ops stay in float32 under a 16-bit policy."""

from collections.abc import Sequence

from wafersim.tf.tracing.order import in_order
from wafersim.tf.tracing.program import Op, Source

_PRODUCTS = {"MatMul", "BatchMatMulV2", "Einsum"}
_OF_THE_LOSS = {"SampleSum", "SoftmaxCrossEntropyWithLogits", "SparseSoftmaxCrossEntropyWithLogits"}


class Precision:
    def __init__(self, ops: Sequence[Op], loss: Op | None) -> None:
        makers = {each: op for op in ops for each in op.outputs}

        def behind(last: Sequence[Op]) -> set[Op]:
            return set(in_order(last, lambda op: (makers[each] for each in op.inputs)))

        model = behind(list(filter(_is_of_the_model, ops)))
        self._of_the_loss = behind([loss]) - model if loss else set()
        formats = (op.origin.format for op in ops if op in model or loss is None)
        self.format = next(filter(None, formats), None)

    def is_wide(self, op: Op) -> bool:
        if op in self._of_the_loss or op.type in _OF_THE_LOSS:
            return True
        return self.format is not None and op.origin.format is None


def _is_of_the_model(op: Op) -> bool:
    """The loss begins after the last Keras layer, product of matrices or use of a weight."""
    if op.type == "Variable" or not op.outputs[0].follows(Source.WEIGHTS):
        return False
    applies_weight = any(each.sources == Source.WEIGHTS and each.fixed_shape for each in op.inputs)
    is_layers = applies_weight or (op.origin.is_in_layer and op.type not in _OF_THE_LOSS)
    return op.type in _PRODUCTS or (is_layers and op.outputs[0].follows(Source.SAMPLES))
