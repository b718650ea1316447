"""Layers that TensorFlow spells out as many ops, found again."""

from wafersim.tf.tracing.idioms.dilation import dilated_window
from wafersim.tf.tracing.idioms.dropout import dropout
from wafersim.tf.tracing.idioms.moving_averages import moving_averages
from wafersim.tf.tracing.idioms.normalization import normalization
from wafersim.tf.tracing.idioms.picking import picks_within_samples
from wafersim.tf.tracing.program import Op, Program, Tensor


class Idioms:
    def __init__(self, program: Program, training: bool) -> None:
        self.program = program
        self.training = training
        self.moving: set[Tensor] = set()  # The variables that a batch normalization updates.
        self._averages = moving_averages(program)
        self._found: dict[Op, Op] = {}

    def maker(self, x: Tensor) -> Op:
        """Its op, or one that stands for the idiom that ends in it."""
        if x.op not in self._found:
            self._found[x.op] = (x.fixed_shape is not None and self._find(x.op)) or x.op
        return self._found[x.op]

    def _find(self, op: Op) -> Op | None:
        if found := normalization(op, self._averages):
            self.moving.update(found.inputs[3:] if "momentum" in found.attributes else ())
            return found
        # A device drops units in training only, so elsewhere the random numbers stay.
        if self.training and (found := dropout(op)):
            return found
        return dilated_window(self.program, op) or picks_within_samples(self.program, op)
