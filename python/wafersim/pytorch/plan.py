"""Which loss the chip's program has, and the labels with which it gives the script's gradients."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wafersim.flags import floats
from wafersim.nodes import Output
from wafersim.pytorch.losses import CROSS_ENTROPY, KnownLoss, workload_loss
from wafersim.pytorch.tracing.cut import Cut
from wafersim.pytorch.tracing.lowering import array_of
from wafersim.result import Floats
from wafersim.traced import TracedModel

WEIGHTED_SUM = "weighted_sum"
STAND_IN_LOSS = (
    "that the diagnosis starts from the host's gradients, so the loss that it shows is only a "
    "stand-in with the same ones"
)


@dataclass(frozen=True)
class Seed:
    """What autograd brings to a module's call."""

    gradients: Mapping[int, Floats]  # By output, times `scale`.
    known: KnownLoss | None  # If they all come from it.
    scale: float
    loss: float | None
    weight: float = 1  # Of the known loss in the chip's program.

    def for_diagnosis(self) -> "Seed":
        """That takes the step again from its labels, so the program must have the loss's factor."""
        if self.known is None:
            return self
        weight = float(f"{self.known.factor / self.scale:.6g}")
        return replace(self, weight=weight) if 0 < weight < math.inf else replace(self, known=None)


@dataclass(frozen=True)
class Plan:
    outputs: frozenset[int] = frozenset()  # Those that have the loss.
    loss: str = WEIGHTED_SUM
    weight: float = 1

    @staticmethod
    def of_known(known: KnownLoss, weight: float = 1) -> "Plan":
        return Plan(frozenset([known.output]), known.name, weight)

    @staticmethod
    def serving(seeds: Sequence[Seed], earlier: Iterable[int] = ()) -> "Plan":
        general = Plan(frozenset(earlier).union(*(seed.gradients for seed in seeds)))
        plans = {Plan.of_known(s.known, s.weight) if s.known else general for s in seeds}
        return plans.pop() if len(plans) == 1 and not earlier else general

    def serves(self, seed: Seed) -> bool:
        if self.loss == WEIGHTED_SUM:
            return self.outputs >= seed.gradients.keys()
        return seed.known is not None and Plan.of_known(seed.known, seed.weight) == self

    def model(self, cut: Cut, mode: str, keys: Mapping[str, Any]) -> TracedModel:
        """It has the cut's outputs, and may have one more."""
        outputs = list(cut.graph.outputs)
        for number in self.outputs:
            loss = workload_loss(self.loss)
            if self.loss == CROSS_ENTROPY and (logits := cut.logits_of(number)):
                outputs.append(Output(cut.values[logits], logits.shape, loss, weight=self.weight))
            else:
                outputs[number] = replace(outputs[number], loss=loss, weight=self.weight)
        model = TracedModel(replace(cut.graph, outputs=outputs), "PyTorch module", mode, keys)
        model.assumptions += cut.assumptions
        return model

    def labels(self, model: TracedModel, seed: Seed, rows: int) -> tuple[list[Floats], float]:
        """And the factor of the loss."""
        if self.loss != WEIGHTED_SUM:
            assert seed.known is not None
            labels = model.output_as_rows(seed.known.output, array_of(seed.known.labels), rows)
            return [labels], seed.known.factor / self.weight
        every = self.zeros(model, rows)
        for place, number in enumerate(sorted(self.outputs)):
            if number in seed.gradients:
                gradient = model.output_as_rows(number, seed.gradients[number], rows)
                every[place] = floats(gradient * np.float32(rows / seed.scale))
        return every, seed.scale

    def zeros(self, model: TracedModel, rows: int) -> list[Floats]:
        """Labels, for a step whose own are not known."""
        labels = []
        for number in sorted(self.outputs):
            classes = model.graph.outputs[number].shape[-1] if self.loss == CROSS_ENTROPY else 1
            labels.append(np.zeros((rows, model.row_size(number) // classes), np.float32))
        return labels
