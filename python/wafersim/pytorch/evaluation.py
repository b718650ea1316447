"""A traced module's steps without a gradient. The first shows whether the script takes a loss."""

from collections.abc import Sequence
from dataclasses import replace

from wafersim.device import Device
from wafersim.pytorch.chip import Chip, arrays_of
from wafersim.pytorch.losses import KnownLoss
from wafersim.pytorch.plan import Plan
from wafersim.pytorch.step import Binding, Step
from wafersim.result import Floats
from wafersim.traced import TracedModel


class Evaluation:
    def __init__(self, binding: Binding, chip: Chip) -> None:
        self._cut = cut = binding.cut
        self._chip = chip
        self._device: Device | None = None
        self._first: Step | None = None
        self._first_loss: float | None = None
        self._latest_draw: int | None = None
        # Only a program of training drops units and takes the batch's statistics.
        self._is_as_in_training = cut.has_dropout or cut.has_batch_statistics
        real = [n for n, each in enumerate(cut.outputs) if each.dtype.is_floating_point]
        self._plan = Plan(frozenset(real[:1] if self._is_as_in_training else ()))

    def forward(self, step: Step) -> Sequence[Floats]:
        self.settle()
        if self._device is not None:
            return self._take(self._device, step)
        self._first = replace(step, inputs=[each.copy() for each in step.inputs])
        return self._take(self._chip.open_provisional(self.model()), step)

    def note_loss(self, step: Step, value: float, known: KnownLoss | None) -> None:
        if self._device is None:
            self._first_loss = value
            self._plan = Plan.of_known(known) if known else Plan(_terms_of(step.binding))
        elif self._plan.outputs and step.draw == self._latest_draw:
            self._device.correct_loss(value)

    def settle(self) -> None:
        if self._first is not None:
            first, self._first = self._first, None
            self._device = self._chip.open(self.model())
            self._take(self._device, first)
            if self._first_loss is not None and self._plan.outputs:
                self._device.correct_loss(self._first_loss)

    def model(self) -> TracedModel:
        model = self._plan.model(
            self._cut, "eval" if self._plan.outputs else "predict", self._chip.keys
        )
        if self._is_as_in_training:
            model.assumptions.append(
                "the time of a module in eval(), although this one is in train(): it drops units "
                "and uses the batch's statistics, and its running statistics stay as they are"
            )
        return model

    def _take(self, device: Device, step: Step) -> Sequence[Floats]:
        self._latest_draw = step.draw
        device.write(arrays_of(step.binding.weights))
        if device.model.mode == "predict":
            return device.predict(step.inputs)
        # The labels come later, and with them the loss that `note_loss` puts in this one's place.
        labels = self._plan.zeros(device.model, step.binding.rows)
        outputs = device.evaluate(step.inputs, labels).outputs
        return device.forward(step.inputs, step.draw) if self._is_as_in_training else outputs


def _terms_of(binding: Binding) -> frozenset[int]:
    """The chip's outputs that the module's own loss is made of."""
    wanted = [binding.own_loss] if binding.own_loss else []
    calls = binding.trace.calls_for(wanted, set(binding.outputs).__contains__)
    read = {*wanted, *(symbol for call in calls for symbol in call.operands)}
    outputs = enumerate(binding.outputs)
    return frozenset(n for n, each in outputs if each in read and each.dtype.is_floating_point)
