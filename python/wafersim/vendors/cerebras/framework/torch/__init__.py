"""`cbtorch`. See docs/flow-pytorch.md."""

import os
from collections.abc import Iterable
from dataclasses import fields
from difflib import get_close_matches
from typing import Any

from torch import nn as _nn
from torch.optim import Optimizer as _Optimizer

from wafersim.errors import bad_input
from wafersim.places import caller
from wafersim.pytorch import checkpoint
from wafersim.pytorch.backend import backend
from wafersim.pytorch.checkpoint import load
from wafersim.pytorch.install import install
from wafersim.pytorch.module import wrap
from wafersim.pytorch.session import Loader, Session
from wafersim.pytorch.settings import Settings
from wafersim.vendors.cerebras.framework.torch import amp, core, data, optim

__all__ = [
    "Session",
    "amp",
    "compile",
    "core",
    "data",
    "dataloader",
    "env",
    "initialize",
    "load",
    "module",
    "optim",
    "optimizer",
    "save",
    "state",
]

install()
backend.is_imported = True


def initialize(*args: Any, **kwargs: Any) -> None:
    """Takes the fields of `Settings`. None leaves one at its default."""
    names = [each.name for each in fields(Settings)]
    for name in kwargs.keys() - names:
        nearest = get_close_matches(name, names, n=1)
        fix = f"did you mean {nearest[0]}?" if nearest else f"it takes {', '.join(names)}"
        raise bad_input(f"{caller()}: `initialize` has no argument '{name}'", fix)
    given = dict(zip(names, args, strict=False)) | kwargs
    backend.initialize(Settings(**{k: value for k, value in given.items() if value is not None}))


def module(model: _nn.Module, device: Any = None) -> _nn.Module:
    _require(model, _nn.Module, "module", "a torch.nn.Module")
    return wrap(model)


def dataloader(loader: Iterable[Any]) -> Loader:
    _require(loader, Iterable, "dataloader", "a torch.utils.data.DataLoader")
    return loader if isinstance(loader, Loader) else Loader(loader)


def optimizer(optimizer: _Optimizer) -> _Optimizer:
    """Every optimizer is known already, so this gives back its argument."""
    _require(optimizer, _Optimizer, "optimizer", "a torch.optim.Optimizer")
    return optimizer


def compile(fabric_config_file: Any = None, validate_only: bool = False) -> bool:
    """Compiles the step that the loop has traced. It is `--arch` that chooses the fabric."""
    if backend.is_on_device and not backend.programs:
        cause = f"{caller()}: there is nothing to compile, as no wrapped module has been called"
        raise bad_input(cause, "take one step of the loop first")
    backend.compile(validate_only)
    return True


def save(obj: Any, checkpoint_file: str | os.PathLike[str]) -> None:
    if not backend.is_rehearsal:
        checkpoint.save(obj, checkpoint_file)


def env() -> Settings:
    return backend.settings


class _State:
    @property
    def is_inside_execution_loop(self) -> bool:
        return backend.mode is not None

    def track_object(self, nest: Any) -> None:
        """Every output of a module is computed anyway."""


def state() -> _State:
    return _State()


def _require(given: object, kind: Any, function: str, expected: str) -> None:
    if not isinstance(given, kind):
        cause = f"{caller()}: `cbtorch.{function}` got a {type(given).__name__}"
        raise bad_input(cause, f"pass it {expected}")
