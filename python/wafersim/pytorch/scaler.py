"""Loss scaling by Cerebras's rule for PyTorch."""

import math
from collections.abc import Mapping
from typing import Any

import torch
from torch.optim import Optimizer

from wafersim.errors import bad_input
from wafersim.native import core
from wafersim.places import caller
from wafersim.pytorch.backend import backend
from wafersim.pytorch.nests import map_nest
from wafersim.pytorch.updates import parameters_of

_DYNAMIC = ("dynamic", "tf_dynamic")
_FORMAT_VERSION = 1


class GradScaler:
    """`loss_scale` is a number or "dynamic". None, here and for the others, takes the default."""

    latest: "GradScaler | None" = None

    def __init__(
        self,
        loss_scale: float | str | None = None,
        initial_loss_scale: float | None = None,
        steps_per_increase: int | None = None,
        min_loss_scale: float | None = None,
        max_loss_scale: float | None = None,
        max_gradient_norm: float | None = None,
        mixed_precision: bool | None = None,
        overflow_tolerance: float | None = None,
    ) -> None:
        if mixed_precision is False or backend.updates.is_scale_imposed:
            loss_scale = None
        self._is_dynamic = loss_scale in _DYNAMIC
        cap = 2.0**31 if backend.settings.use_cbfloat16 else 2.0**15
        initial = _positive("initial_loss_scale", initial_loss_scale, 0)
        self._most = _positive("max_loss_scale", max_loss_scale, max(cap, initial))
        self._least = _positive("min_loss_scale", min_loss_scale, min(2.0**-14, self._most))
        if self._least > self._most:
            cause = f"{caller()}: min_loss_scale is above max_loss_scale"
            raise bad_input(cause, "swap them, or leave one out")
        self._period = int(_positive("steps_per_increase", steps_per_increase, 2000))
        self._tolerance = float(overflow_tolerance or 0)
        self.max_gradient_norm = (
            _positive("max_gradient_norm", max_gradient_norm or None, 0) or None
        )
        if self._is_dynamic:
            self._scale = self._clamped(initial or self._most)
        else:
            self._scale = _positive("loss_scale", loss_scale, 1)
        self.counts = (0, 0)  # Steps and overflows since the scale last moved.
        self._has_scaled = False  # Since the last update.
        self._are_finite: dict[Optimizer, bool] = {}  # Of those whose gradients are unscaled.
        GradScaler.latest = self

    def scale(self, loss: Any) -> Any:
        backend.updates.scaler, self._has_scaled = self, True
        return map_nest(lambda each: each * self._scale, loss)

    __call__ = scale

    def unscale_(self, optimizer: Optimizer) -> None:
        """Once for each update, however often it is called."""
        if optimizer in self._are_finite:
            return
        found = torch.zeros(1)
        gradients = [each.grad for each in parameters_of(optimizer) if each.grad is not None]
        inverse = torch.tensor([1 / self._scale])
        if gradients:
            torch._amp_foreach_non_finite_check_and_unscale_(gradients, found, inverse)
        self._are_finite[optimizer] = not found.item()

    def step(self, optimizer: Optimizer, *args: Any, **kwargs: Any) -> Any:
        """Skips it if a gradient has overflowed."""
        self._has_scaled = False
        if self._prepare(optimizer):
            return optimizer.step(*args, **kwargs)
        if backend.has_begun:
            backend.before_update(optimizer)
        return None

    def before_step(self, optimizer: Optimizer) -> bool:
        """For a script that calls `optimizer.step()` itself. Whether that may go ahead."""
        if not self._has_scaled:
            return True
        may_step = self._prepare(optimizer)
        self.update()
        return may_step

    def update(self, new_scale: float | None = None) -> None:
        outcomes, self._are_finite, self._has_scaled = self._are_finite, {}, False
        if new_scale is not None:
            self._scale = _positive("new_scale", new_scale, 1)
        elif outcomes and self._is_dynamic and not backend.is_dry:
            steps, overflows = self.counts[0] + 1, self.counts[1] + (not all(outcomes.values()))
            factor = (
                0.5 if overflows / steps > self._tolerance else 2 if steps >= self._period else 1
            )
            self.counts = (steps, overflows) if factor == 1 else (0, 0)
            self._scale = self._clamped(self._scale * factor)

    def get_scale(self) -> float:
        return self._scale

    def is_enabled(self) -> bool:
        return self._is_dynamic or self._scale != 1

    def state_dict(self) -> dict[str, Any]:
        state = {"loss_scale": self._scale, "steps": self.counts[0], "overflows": self.counts[1]}
        return {"format_version": _FORMAT_VERSION, **state}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        if not isinstance(version := state.get("format_version"), int):
            cause = f"{caller()}: that is not the state of one of wafersim's GradScalers"
            raise bad_input(cause, "pass what `state_dict()` gave")
        core.require_known_version(f"{caller()}: the scaler's state", version, _FORMAT_VERSION)
        if self._is_dynamic:
            self._scale = self._clamped(_positive("loss_scale", state["loss_scale"], 1))
            self.counts = int(state["steps"]), int(state["overflows"])

    @property
    def keys(self) -> dict[str, Any]:
        """Of a workload that scales alike, on any chip."""
        if not self._is_dynamic:
            return {"precision.loss_scale": self._scale} if self._scale != 1 else {}
        rule = {
            "initial": self._scale,
            "minimum": self._least,
            "maximum": self._most,
            "steps_per_increase": self._period,
            "overflow_tolerance": self._tolerance,
            "overflows_per_decrease": 1,
            "decrease_factor": 0.5,
        }
        return {"precision.loss_scale": "dynamic", "precision.loss_scaling": rule}

    def _prepare(self, optimizer: Optimizer) -> bool:
        self.unscale_(optimizer)
        if self.max_gradient_norm is not None:
            torch.nn.utils.clip_grad_norm_(parameters_of(optimizer), self.max_gradient_norm)
        return self._are_finite[optimizer] or not self.is_enabled()

    def _clamped(self, scale: float) -> float:
        return min(max(scale, self._least), self._most)


def _positive(name: str, given: Any, default: float) -> float:
    """A number may come as text, as PyYAML reads `1e4`."""
    if given is None:
        return default
    try:
        number = float(given)
    except (TypeError, ValueError):
        number = math.nan
    if not 0 < number < math.inf:
        other = ', or "dynamic"' if name == "loss_scale" else ""
        raise bad_input(f"{caller()}: {name} is {given!r}", f"give a positive number{other}")
    return number
