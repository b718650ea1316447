"""Learning rates that are functions of the global step, which a wafer can compute itself."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from torch.optim import Optimizer

from wafersim.pytorch.backend import backend


class LRScheduler:
    """Call `step` after each update. A schedule of your own overrides `rate_at`."""

    def __init__(self, optimizer: Optimizer) -> None:
        self.optimizer = optimizer
        self.last_epoch = 0
        self._apply()

    def rate_at(self, step: int) -> float:
        raise NotImplementedError

    def step(self) -> None:
        self.last_epoch += 1
        self._apply()

    def get_last_lr(self) -> list[float]:
        return [self.rate_at(self.last_epoch)] * len(self.optimizer.param_groups)

    get_lr = get_last_lr

    def state_dict(self) -> dict[str, Any]:
        return {"last_epoch": self.last_epoch}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.last_epoch = int(state["last_epoch"])
        self._apply()

    def _apply(self) -> None:
        backend.rates[self.optimizer] = rates = self.get_last_lr()
        for group, rate in zip(self.optimizer.param_groups, rates, strict=True):
            group["lr"] = rate


class _Formula(LRScheduler):
    def __init__(self, optimizer: Optimizer, formula: Callable[[int], float]) -> None:
        self._formula = formula
        super().__init__(optimizer)

    def rate_at(self, step: int) -> float:
        return float(self._formula(step))


# Each takes the vendor's last argument, `disable_lr_steps_reset`, which matters only in a sequence.


class Constant(_Formula):
    def __init__(self, optimizer: Optimizer, val: float, *_: Any, **__: Any) -> None:
        super().__init__(optimizer, lambda step: val)


class Polynomial(_Formula):
    def __init__(
        self,
        optimizer: Optimizer,
        learning_rate: float,
        end_learning_rate: float,
        decay_steps: int,
        power: float = 1,
        cycle: bool = False,
        disable_lr_steps_reset: bool = False,
    ) -> None:
        def formula(step: int) -> float:
            span = decay_steps * (math.ceil((step + 1) / decay_steps) if cycle else 1)
            left = math.pow(1 - min(step / span, 1), power)
            return end_learning_rate + (learning_rate - end_learning_rate) * left

        super().__init__(optimizer, formula)


class Exponential(_Formula):
    def __init__(
        self,
        optimizer: Optimizer,
        learning_rate: float,
        decay_steps: int,
        decay_rate: float,
        staircase: bool = False,
        disable_lr_steps_reset: bool = False,
    ) -> None:
        def formula(step: int) -> float:
            periods = step // decay_steps if staircase else step / decay_steps
            return learning_rate * math.pow(decay_rate, periods)

        super().__init__(optimizer, formula)


class CosineDecay(_Formula):
    def __init__(
        self,
        optimizer: Optimizer,
        learning_rate: float,
        end_learning_rate: float,
        decay_steps: int,
        disable_lr_steps_reset: bool = False,
    ) -> None:
        def formula(step: int) -> float:
            left = (1 + math.cos(math.pi * min(step / decay_steps, 1))) / 2
            return end_learning_rate + (learning_rate - end_learning_rate) * left

        super().__init__(optimizer, formula)


class MultiStep(_Formula):
    def __init__(
        self,
        optimizer: Optimizer,
        learning_rate: float,
        gamma: float,
        milestones: Sequence[int],
        disable_lr_steps_reset: bool = False,
    ) -> None:
        def formula(step: int) -> float:
            return learning_rate * gamma ** sum(step >= each for each in milestones)

        super().__init__(optimizer, formula)


class Step(_Formula):
    def __init__(
        self,
        optimizer: Optimizer,
        learning_rate: float,
        gamma: float,
        step_size: int,
        disable_lr_steps_reset: bool = False,
    ) -> None:
        super().__init__(optimizer, lambda step: learning_rate * gamma ** (step // step_size))
