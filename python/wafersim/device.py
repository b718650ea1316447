"""A traced model on a chip. It speaks in the graph's own names and shapes."""

import time
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from wafersim.errors import bad_input
from wafersim.flags import floats
from wafersim.native import core
from wafersim.placement import Placement
from wafersim.recording import Recording
from wafersim.result import Floats
from wafersim.session import Step, open_run
from wafersim.traced import TracedModel

# One for each output with a loss, samples first. None gives ones, which suits `weighted_sum`.
Labels = Sequence[ArrayLike] | None


class Device:
    """Making one compiles the model, or reloads its program, and executes nothing.

    `inputs` are all the graph's, in its order. A batch may be short, except in training with
    statistics over the batch. The weights start as the graph's arrays are when first needed.
    One that `is_reported` takes its `model_dir` at once; any other stores nothing there unasked.
    """

    def __init__(
        self,
        model: TracedModel,
        threads: int,
        recording: Recording | None = None,
        is_reported: bool = True,
    ) -> None:
        self.model = model
        self.recording = recording
        self.accuracy: float | None = None  # For the result, if the caller has measured it.
        self.steps = 0  # Of any mode.
        self.updates = 0  # Steps of training, the skipped ones too.
        self.last_used = self.opened = time.monotonic()
        self._run = open_run(model.job, threads)
        if is_reported:
            self._run.claim_folder()
        else:
            self._run.keep_no_log()
        self._shapes = [shape for shape, _ in self._run.outputs()]
        self._forward: list[Floats] = []
        self._learning_rate: float | None = None

    # Whole steps.

    def train(
        self, inputs: Sequence[ArrayLike], labels: Labels = None, learning_rate: float | None = None
    ) -> Step:
        """Gives the outputs that have `fetch`. A `learning_rate` holds until the next is given."""
        if self._untied:
            raise bad_input(
                f"{', '.join(self._untied)}: layers use it in ways that cannot share one copy",
                "give each use a weight of its own",
            )
        self.set_learning_rate(learning_rate)
        self.updates += 1
        return self._step("train", inputs, labels)

    def evaluate(self, inputs: Sequence[ArrayLike], labels: Labels = None) -> Step:
        return self._step("eval", inputs, labels)

    def correct_loss(self, loss: float) -> None:
        """The last evaluation's loss, where the caller has computed the real one."""
        self._run.correct_loss(loss)

    def predict(self, inputs: Sequence[ArrayLike]) -> list[Floats]:
        return self._step("predict", inputs, []).outputs

    # A step of training in parts, for a caller with its own loss and optimizer.

    def forward(self, inputs: Sequence[ArrayLike], draw: int | None = None) -> list[Floats]:
        """Gives every output. Calls with the same `draw` drop the same units."""
        self._forward = self.model.rows_of(inputs)
        self.last_used = time.monotonic()
        outputs = self._run.forward(self._forward, draw)[1]
        return [self.model.output_of(*each) for each in enumerate(outputs)]

    def backward(self, labels: Labels, factor: float = 1) -> dict[str, Floats]:
        """The gradients of `factor` times the loss, by the names of the graph's weights.

        A loss scale of the caller's belongs in `factor`: the device's own is left out.
        """
        given = self._labels(labels, len(self._forward[0]))
        self._record(self._forward, given)
        self._run.backward(given, factor / self.scaler[0])
        gradients: dict[str, Floats] = {}
        for variable, _, placement in self._variables:
            if (part := self._run.gradient(variable)) is None:
                continue
            name, whole = placement.name, self.model.graph.stored[placement.name].values
            if name in gradients:
                placement.add(part, gradients[name])
            else:
                gradients[name] = placement.whole_of(part, whole)
        return gradients

    def end_step(self, loss: float | None = None) -> None:
        """After `backward`. Statistics and the loss scale move, and the weights do not."""
        self._run.update(False, loss)
        self.steps += 1
        self.updates += 1

    # State.

    def read(self, slot: str = "", names: Sequence[str] | None = None) -> dict[str, Floats]:
        """The weights, or a slot of the optimizer such as `momentum`. Unused ones are left out."""
        arrays: dict[str, Floats] = {}
        for variable, its_slot, placement in self._variables:
            name = placement.name
            if its_slot != slot or (names is not None and name not in names):
                continue
            if name not in arrays:
                given = self.model.graph.stored[name].values
                arrays[name] = self._zeros_like(name) if slot else given.copy()
            placement.put(self._run.read(variable), arrays[name])
        return arrays

    def write(self, arrays: Mapping[str, ArrayLike], slot: str = "") -> None:
        for variable, its_slot, placement in self._variables:
            if its_slot == slot and placement.name in arrays:
                whole = floats(arrays[placement.name])
                whole = whole.reshape(self.model.graph.stored[placement.name].values.shape)
                if (matrix := placement.as_transposed(whole)) is None:
                    self._run.write(variable, placement.take(whole))
                else:
                    self._run.write_transposed(variable, matrix)

    @property
    def slots(self) -> set[str]:
        return {slot for _, slot, _ in self._variables if slot}

    @property
    def scaler(self) -> tuple[float, int, int]:
        """The loss scale, and the steps and overflows since it last moved."""
        return self._run.scaler

    @scaler.setter
    def scaler(self, state: tuple[float, int, int]) -> None:
        self._run.scaler = state

    def set_learning_rate(self, rate: float | None) -> None:
        if rate is not None:
            self._learning_rate = float(rate)
            self._run.set_learning_rate(self._learning_rate)

    def start_at(self, step: int) -> None:
        """The weights have had so many steps. After the first, only the optimizer heeds it."""
        self._run.start_at(step)

    def save_checkpoint(self) -> Path:
        """Stores `checkpoint-<step>.h5` in the workload's `model_dir`, and the events so far."""
        return self._run.save_checkpoint()

    @property
    def model_dir(self) -> Path:
        return self._run.model_dir()

    def result(self) -> core.Result:
        return self._run.result(self.accuracy)

    @cached_property
    def _variables(self) -> list[tuple[int, str, Placement]]:
        """Those that stand for a weight of the graph's: number, slot and placement."""
        stored, origins = self.model.graph.stored, self.model.origins
        return [
            (variable, slot, Placement(origins[path], shape))
            for variable, (path, slot, shape) in enumerate(self._run.variables())
            if origins[path].name in stored and stored[origins[path].name].is_weight
        ]

    @cached_property
    def _untied(self) -> list[str]:
        """Weights that the translation has copied, so that updates would part the copies."""
        left = {name: each.values.size for name, each in self.model.graph.stored.items()}
        for _, slot, placement in self._variables:
            left[placement.name] -= 0 if slot else placement.size
        return [name for name in left if left[name] < 0 and self.model.graph.stored[name].trainable]

    def _zeros_like(self, name: str) -> Floats:
        return np.zeros(self.model.graph.stored[name].values.shape, np.float32)

    def _labels(self, labels: Labels, rows: int) -> list[Floats]:
        if labels is not None:
            return [floats(each) for each in labels]
        outputs = zip(self.model.graph.outputs, self._shapes, strict=True)
        return [np.ones((rows, *shape), np.float32) for each, shape in outputs if each.loss]

    def _record(self, inputs: list[Floats], labels: list[Floats]) -> None:
        if self.recording is None:
            return
        if not self.recording.weights:
            variables = enumerate(self._run.variables())
            self.recording.weights = {
                path: self._run.read(variable)
                for variable, (path, slot, _) in variables
                if not slot
            }
        self.recording.add(inputs, labels, self._learning_rate)

    def _step(self, mode: str, inputs: Sequence[ArrayLike], labels: Labels) -> Step:
        rows = self.model.rows_of(inputs)
        given = self._labels(labels, len(rows[0]))
        if mode == self.model.mode:
            self._record(rows, given)
        self.last_used = time.monotonic()
        losses, outputs, skipped = self._run.step(mode, rows, given)
        self.steps += 1
        numbers = [
            number
            for number, output in enumerate(self.model.graph.outputs)
            if output.fetch or mode != "train"
        ]
        return Step(losses, list(map(self.model.output_of, numbers, outputs)), skipped)
