"""A workload's model on its chip, for a loop of the caller's own."""

from dataclasses import dataclass
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from wafersim.commands import answer
from wafersim.errors import bad_input, error_of
from wafersim.flags import Arrays, Flags, Workload, floats, job_of, list_of_floats, threads_of
from wafersim.native import core
from wafersim.result import Floats, Result


@dataclass(frozen=True)
class Step:
    """What a step gave. Parts that it lacks are empty."""

    losses: Floats  # Of each row: unscaled, and before any update.
    outputs: list[Floats]
    skipped: bool  # A gradient overflowed, so no weight changes.

    @property
    def loss(self) -> float:
        with np.errstate(invalid="ignore"):
            return float(self.losses.mean(dtype=np.float64))


def open_run(job: core.Job, threads: int) -> core.Run:
    compiled = job.compile()
    if Result(compiled)["status"] != "ok":
        raise error_of(compiled)
    return core.Run(job, compiled, threads)


class Session:
    """Takes steps on NumPy arrays. It raises Rejected or DoesNotFit if it cannot be made."""

    def __init__(self, workload: Workload, **flags: Unpack[Flags]) -> None:
        if flags.get("resume"):
            fix = "start from a checkpoint's weights with set={'model.weights': FILE}"
            raise bad_input("a Session cannot resume", fix)
        self._run = open_run(job_of(workload, flags), threads_of(flags))

    def train(self, inputs: Arrays, labels: Arrays) -> Step:
        """Forward, backward and update."""
        return self._step("train", inputs, labels)

    def evaluate(self, inputs: Arrays, labels: Arrays) -> Step:
        return self._step("eval", inputs, labels)

    def predict(self, inputs: Arrays) -> list[Floats]:
        return self._step("predict", inputs, None).outputs

    def forward(self, inputs: Arrays) -> list[Floats]:
        """The first of the three parts of `train`, which together give the same bits."""
        return self._shaped(self._run.forward(list_of_floats(inputs), None)[1], "predict")

    def backward(self, labels: Arrays) -> Step:
        return Step(*self._run.backward(list_of_floats(labels), 1))

    def update(self) -> None:
        self._run.update(True, None)

    def weights(self) -> dict[str, Floats]:
        """Copies, by `<layer>/<weight>`."""
        return {path: self._run.read(place) for path, (place, _) in self._weights().items()}

    def set_weight(self, name: str, values: ArrayLike) -> None:
        place, shape = self._weights().get(name, (0, None))
        if list(np.shape(values)) != shape:
            cause = f"the model has no weight {name} of shape {np.shape(values)}"
            raise bad_input(cause, "use a name and a shape that `weights()` gives")
        self._run.write(place, floats(values))

    def gradients(self) -> dict[str, Floats]:
        """Between `backward` and `update`: unscaled, and without regularizers."""
        scale = np.float32(self._run.scaler[0])
        found = {path: self._run.gradient(place) for path, (place, _) in self._weights().items()}
        return {path: values / scale for path, values in found.items() if values is not None}

    def result(self) -> Result:
        """Of the steps so far."""
        return answer(self._run.result(None))

    def _weights(self) -> dict[str, tuple[int, list[int]]]:
        variables = enumerate(self._run.variables())
        return {path: (place, shape) for place, (path, slot, shape) in variables if not slot}

    def _step(self, mode: str, inputs: Arrays, labels: Arrays | None) -> Step:
        losses, outputs, skipped = self._run.step(
            mode, list_of_floats(inputs), list_of_floats(labels)
        )
        return Step(losses, self._shaped(outputs, mode), skipped)

    def _shaped(self, outputs: list[Floats], mode: str) -> list[Floats]:
        shapes = [shape for shape, fetch in self._run.outputs() if fetch or mode != "train"]
        return [rows.reshape(-1, *shape) for rows, shape in zip(outputs, shapes, strict=True)]
