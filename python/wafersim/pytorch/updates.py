"""How the script updates its weights, so that the chip's program can be timed with the same."""

import math
import weakref
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import torch
from torch.optim import Optimizer

from wafersim.places import Place, caller
from wafersim.script.run import current

_BETAS = {"beta_1": lambda group: group["betas"][0], "beta_2": lambda group: group["betas"][1]}
_ADAM = {**_BETAS, "epsilon": "eps", "amsgrad": "amsgrad"}
# By PyTorch's name in lower case: a workload's arguments, and where a parameter group has them.
_ARGUMENTS: dict[str, dict[str, Any]] = {
    "sgd": {"momentum": "momentum", "nesterov": "nesterov"},
    "adam": _ADAM,
    "adamw": _ADAM,
    "rmsprop": {"rho": "alpha", "momentum": "momentum", "epsilon": "eps", "centered": "centered"},
    "adagrad": {"initial_accumulator_value": "initial_accumulator_value", "epsilon": "eps"},
    "adadelta": {"rho": "rho", "epsilon": "eps"},
    "adamax": {**_BETAS, "epsilon": "eps"},
    "nadam": {**_BETAS, "epsilon": "eps", "momentum_decay": "momentum_decay"},
}
_WITH_CONVENTION = ("adam", "adamw", "rmsprop", "adagrad", "adamax")


class Scaler(Protocol):
    @property
    def counts(self) -> tuple[int, int]: ...
    @property
    def keys(self) -> dict[str, Any]: ...
    def get_scale(self) -> float: ...
    def before_step(self, optimizer: Optimizer) -> bool: ...


class WatchedGroup(dict[str, Any]):
    """A parameter group that knows which line last set its rate."""

    set_at: Place | None = None

    def __setitem__(self, key: str, value: Any) -> None:
        if key == "lr":
            self.set_at = caller()
        super().__setitem__(key, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class Updates:
    def __init__(self) -> None:
        self.optimizers: weakref.WeakKeyDictionary[Optimizer, None] = weakref.WeakKeyDictionary()
        self.scaler: Scaler | None = None  # The one that last scaled a loss.
        self.clipping: dict[str, float] = {}
        self.has_overflowed = False  # Under an imposed scale, since the last update.

    @property
    def is_scale_imposed(self) -> bool:
        """By the command line, which wins over the script's own."""
        return any(each.startswith("precision.loss_scal") for each in current().options.set)

    def optimizer_of(self, parameters: Sequence[torch.Tensor]) -> Optimizer | None:
        """The newest that has one of them."""
        own = {id(each) for each in parameters}
        for optimizer in reversed(list(self.optimizers)):
            if any(id(each) in own for each in parameters_of(optimizer)):
                return optimizer
        return None

    def learning_rate(self, parameters: Sequence[torch.Tensor]) -> float | None:
        optimizer = self.optimizer_of(parameters)
        return optimizer and optimizer.param_groups[0].get("lr")

    def describe(self, parameters: Sequence[torch.Tensor]) -> tuple[dict[str, Any], list[str]]:
        """As a workload's keys, and what those take for granted."""
        optimizer = self.optimizer_of(parameters)
        if optimizer is None:
            keys, notes = {"type": "sgd"}, ["the time of SGD, as no optimizer has these parameters"]
        else:
            keys, notes = _optimizer_keys(optimizer)
        notes.insert(0, "that the script's own code updates the weights, on the host in float32")
        scaling = self.scaler.keys if self.scaler else {}
        clipping = {key: bound for key, bound in self.clipping.items() if 0 < bound < math.inf}
        return {"optimizer": keys | clipping, **scaling}, notes


def parameters_of(optimizer: Optimizer) -> list[torch.Tensor]:
    return [each for group in optimizer.param_groups for each in group["params"]]


def _optimizer_keys(optimizer: Optimizer) -> tuple[dict[str, Any], list[str]]:
    group, own_name = optimizer.param_groups[0], type(optimizer).__name__
    name, notes = own_name.lower(), []
    if name not in _ARGUMENTS:
        name = "adam" if "betas" in group else "sgd"
        notes.append(f"the time of the optimizer {name} for {own_name}, which the chip lacks")
    keys: dict[str, Any] = {"type": name, **_arguments(_ARGUMENTS[name], group)}
    if name in _WITH_CONVENTION:
        keys["convention"] = "pytorch"
    if name == "sgd" and group.get("momentum"):
        keys["rate_after_momentum"] = True
    if group.get("lr"):
        keys["learning_rate"] = float(group["lr"])
    keys["weight_decay"] = max(
        float(each.get("weight_decay", 0)) for each in optimizer.param_groups
    )
    is_plain_sgd = name == "sgd" and not group.get("momentum")
    if keys["weight_decay"] and not (name == "adamw" or is_plain_sgd):
        notes.append(f"the time of decoupled weight decay for {own_name}'s")
    return keys, notes


def _arguments(sources: Mapping[str, Any], group: Mapping[str, Any]) -> dict[str, Any]:
    found = {}
    for key, source in sources.items():
        if (source if isinstance(source, str) else "betas") in group:
            value = group[source] if isinstance(source, str) else source(group)
            found[key] = value if isinstance(value, bool) else float(value)
    return found
