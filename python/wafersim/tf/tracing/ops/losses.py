"""The cross entropies that are single ops. TensorFlow spells out the others."""

from wafersim.nodes import Value
from wafersim.tf.tracing.idioms.matching import operands, unshaped
from wafersim.tf.tracing.ops.context import Context, Rule, same_as
from wafersim.tf.tracing.program import Tensor


def _is_one_hot(labels: Tensor) -> bool:
    made = operands(unshaped(labels, "StopGradient"), "OneHot")
    return [each.number for each in made[2:]] == [1, 0]


def _of_distributions(c: Context) -> Value:
    logarithms = c.node("LogSoftmax", c[0], axis=1)
    loss = c.node("Neg", c.node("ReduceSum", c.node("Mul", c[1], logarithms), [1], keepdims=0))
    if not c.target.training or _is_one_hot(c[1]):
        return loss
    # TensorFlow's gradient is softmax - labels even if they do not add up to 1. This term is 0, and
    # its gradient is the softmax times what they lack.
    lacking = c.node("Sub", 1.0, c.node("ReduceSum", c[1], [1], keepdims=0))
    log_of_sum = c.node("ReduceMax", c.node("Sub", c[0], logarithms), [1], keepdims=0)
    zero = c.node("Sub", log_of_sum, c.node("StopGradient", log_of_sum))
    return c.node("Add", loss, c.node("Mul", lacking, zero))


RULES: dict[str, Rule] = {
    "SoftmaxCrossEntropyWithLogits": _of_distributions,
    "SparseSoftmaxCrossEntropyWithLogits": same_as("SoftmaxCrossEntropyLoss", reduction="none"),
}
