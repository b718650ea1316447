"""A traced module's steps of training on the chip.

The program that is timed must have the script's loss, optimizer and clipping, which show only in
the course of the first update. Until then a provisional device computes, and the real one then
takes the same steps again.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from wafersim.device import Device
from wafersim.pytorch.chip import Chip, arrays_of
from wafersim.pytorch.losses import KnownLoss
from wafersim.pytorch.plan import STAND_IN_LOSS, WEIGHTED_SUM, Plan, Seed
from wafersim.pytorch.step import Binding, Step
from wafersim.pytorch.tracing.capture import STATISTICS
from wafersim.pytorch.updates import Updates
from wafersim.result import Floats
from wafersim.script.run import current
from wafersim.traced import TracedModel

_MOST_PROVISIONAL_STEPS = 64


class Training:
    def __init__(self, binding: Binding, chip: Chip, updates: Updates) -> None:
        self._cut = binding.cut
        self._parameters = [each.tensor for each in binding.parameters]
        self._chip = chip
        self._updates = updates
        self._device: Device | None = None
        self._plan = Plan(frozenset(n for n, names in enumerate(binding.trained_by) if names))
        self._early: list[tuple[Step, Seed]] | None = []  # None once the device is the real one.
        self._last_draw: int | None = None  # Of the step whose activations the device holds.

    def forward(self, step: Step) -> Sequence[Floats]:
        if self._device is None:
            self._device = self._chip.open_provisional(
                self._plan.model(self._cut, "train", self._chip.keys)
            )
        self._device.write(arrays_of(step.binding.weights))
        self._last_draw = step.draw
        return self._device.forward(step.inputs, step.draw)

    def backward(self, step: Step, seed: Seed) -> dict[str, Floats]:
        if self._early is None and not self._plan.serves(seed):
            self._open(Plan.serving([seed], self._plan.outputs))
        gradients = self._go_back(step, seed)
        self._hand_back_statistics(step.binding)
        if self._early is not None:
            self.rehearse(replace(step, inputs=[each.copy() for each in step.inputs]), seed)
            is_updated = self._updates.optimizer_of(self._parameters) is not None
            if not is_updated or len(self._early) == _MOST_PROVISIONAL_STEPS:
                self.settle()
        return gradients

    def note_loss(self, step: Step, value: float, known: KnownLoss | None) -> None:
        """The backward pass shows which loss it is that trains."""

    def rehearse(self, step: Step, seed: Seed) -> None:
        """Notes a step for `model`, and executes nothing."""
        if self._early is not None:
            self._early.append((step, seed))

    def settle(self) -> None:
        """Must come before the weights first change."""
        if self._early:
            early, self._early = self._early, None
            self._open(Plan.serving([seed for _, seed in early]))
            for step, seed in early:
                self._go_back(step, seed)

    def model(self) -> TracedModel:
        """For the steps so far."""
        return self._model(Plan.serving([s for _, s in self._early]) if self._early else self._plan)

    def _model(self, plan: Plan) -> TracedModel:
        keys, assumptions = self._updates.describe(self._parameters)
        model = plan.model(self._cut, "train", self._chip.keys | keys)
        model.assumptions += assumptions
        if plan.loss == WEIGHTED_SUM and not self._cut.on_host:
            model.assumptions.append(
                "that the host computes the script's loss, and sends the gradient of each output"
            )
        if plan.loss == WEIGHTED_SUM and current().options.diagnose:
            model.assumptions.append(STAND_IN_LOSS)
        return model

    def _open(self, plan: Plan) -> None:
        self._plan, self._last_draw = plan, None
        self._device = self._chip.open(self._model(plan))

    def _go_back(self, step: Step, seed: Seed) -> dict[str, Floats]:
        if self._last_draw != step.draw:
            self.forward(step)
        assert self._device is not None
        device, self._last_draw = self._device, None
        labels, factor = self._plan.labels(device.model, seed, step.binding.rows)
        device.set_learning_rate(self._updates.learning_rate(self._parameters))
        imposed = device.scaler[0] if self._updates.is_scale_imposed else 1
        if self._updates.scaler is not None:
            device.scaler = seed.scale, *self._updates.scaler.counts
        gradients = device.backward(labels, factor * imposed)
        device.end_step(seed.loss)
        if self._updates.is_scale_imposed:
            gradients = {name: each / np.float32(imposed) for name, each in gradients.items()}
            self._updates.has_overflowed |= not all(
                np.isfinite(g).all() for g in gradients.values()
            )
        return gradients

    def _hand_back_statistics(self, binding: Binding) -> None:
        if not self._cut.has_batch_statistics or self._device is None:
            return
        buffers = {
            each.name: each.tensor for each in binding.weights if each.name.endswith(STATISTICS)
        }
        for name, values in self._device.read(names=list(buffers)).items():
            buffers[name].copy_(torch.from_numpy(values))
        for counter in binding.trace.counters:
            counter += 1
