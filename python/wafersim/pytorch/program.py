"""One graph of a module's, on the chip: for training, for evaluation, or for neither."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch

from wafersim.pytorch import rules
from wafersim.pytorch.backend import backend
from wafersim.pytorch.evaluation import Evaluation
from wafersim.pytorch.losses import KnownLoss
from wafersim.pytorch.plan import Seed
from wafersim.pytorch.step import Binding, Step
from wafersim.pytorch.training import Training
from wafersim.result import Floats
from wafersim.script.run import current
from wafersim.traced import TracedModel


class Program:
    """The `Engine` of a script's steps. `prepare` comes before each."""

    def __init__(self, binding: Binding) -> None:
        self.cut = binding.cut
        self._binding = binding
        self._training: Training | None = None
        self._evaluation: Evaluation | None = None

    @property
    def loss_scale(self) -> float:
        return backend.updates.scaler.get_scale() if backend.updates.scaler else 1

    def prepare(self) -> None:
        """A step without a gradient uses the program of training, if there is one."""
        if backend.mode != "eval" and torch.is_grad_enabled() and self._binding.parameters:
            self._begin_training()
        elif self._training is None and self._evaluation is None:
            self._evaluation = Evaluation(self._binding, backend.chip)

    def forward(self, step: Step) -> Sequence[Floats]:
        if backend.is_dry:
            return [np.zeros(each.shape, np.float32) for each in step.binding.outputs]
        backend.has_executed = True
        return self._in_use.forward(step)

    def backward(self, step: Step, seed: Seed) -> Mapping[str, Floats]:
        if backend.mode == "eval":
            backend.report(rules.SESSION_MODE, cause='a Session of the mode "eval" goes backward')
        training = self._begin_training()
        if backend.is_dry:
            training.rehearse(step, seed)
            return {}
        backend.steps += 1
        return training.backward(step, seed.for_diagnosis() if current().options.diagnose else seed)

    def note_loss(self, step: Step, value: float, known: KnownLoss | None) -> None:
        self._in_use.note_loss(step, value, known)

    def settle(self) -> None:
        for each in (self._evaluation, self._training):
            if each is not None:
                each.settle()

    def model(self) -> TracedModel:
        return self._in_use.model()

    @property
    def _in_use(self) -> Training | Evaluation:
        used = self._training or self._evaluation
        assert used is not None
        return used

    def _begin_training(self) -> Training:
        if self._training is None:
            self._training = Training(self._binding, backend.chip, backend.updates)
            parameters = [each.tensor for each in self._binding.parameters]
            if (optimizer := backend.updates.optimizer_of(parameters)) is not None:
                backend.check_rates(optimizer)
        return self._training
