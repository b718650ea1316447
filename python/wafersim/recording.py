"""The steps that a device took, kept so that a diagnosis can take them again."""

from dataclasses import dataclass, field

import numpy as np

from wafersim.flags import set_keys
from wafersim.native import core
from wafersim.result import Floats

MOST_BYTES = 1 << 30


@dataclass
class Recording:
    batch: int
    weights: dict[str, Floats] = field(default_factory=dict)  # The first, by `<layer>/<weight>`.
    steps: list[tuple[list[Floats], list[Floats]]] = field(default_factory=list)
    learning_rates: list[float] = field(default_factory=list)
    steps_left_out: int = 0
    _bytes: int = 0

    def add(self, inputs: list[Floats], labels: list[Floats], rate: float | None = None) -> None:
        """A short batch is left out, since the rows of the next would fill it up."""
        self._bytes += sum(array.nbytes for array in (*inputs, *labels))
        if self.steps and (self._bytes > MOST_BYTES or len(inputs[0]) < self.batch):
            self.steps_left_out += 1
            return
        # A caller's gradients that are not finite follow from the fault, and would spoil each cure.
        sound = [np.nan_to_num(array, nan=0, posinf=0, neginf=0) for array in labels]
        self.steps.append(([array.copy() for array in inputs], sound))
        if rate is not None:
            self.learning_rates.append(rate)

    def replay(self, job: core.Job) -> core.Job:
        """The job with these steps for its data."""
        again = job.copy()
        inputs, labels = zip(*self.steps, strict=True)
        again.set_rows(
            [np.concatenate(each) for each in zip(*inputs, strict=True)],
            [np.concatenate(each) for each in zip(*labels, strict=True)],
        )
        again.set_weights(self.weights)
        set_keys(again, {"run.steps": len(self.steps)})
        if self.learning_rates:
            set_keys(again, {"optimizer.learning_rate": self._schedule()})
        return again

    def _schedule(self) -> object:
        rates = self.learning_rates
        last_steps = [step for step in range(len(rates) - 1) if rates[step] != rates[step + 1]]
        if not last_steps:
            return rates[0]
        values = [rates[step] for step in (*last_steps, -1)]
        return {"type": "piecewise_constant_decay", "boundaries": last_steps, "values": values}
