"""Has PyTorch tell what the rules and the timed program need to know. It computes as ever."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from types import FrameType
from typing import Any

import torch
from torch import nn
from torch.optim import Adam, AdamW, Optimizer
from torch.optim.lr_scheduler import LRScheduler, ReduceLROnPlateau
from torch.optim.optimizer import (
    register_optimizer_step_post_hook,
    register_optimizer_step_pre_hook,
)
from torch.utils.data import DataLoader

from wafersim.patching import around
from wafersim.places import caller, is_users
from wafersim.pytorch import rules
from wafersim.pytorch.backend import backend
from wafersim.pytorch.streamer import is_streamer_thread
from wafersim.pytorch.updates import WatchedGroup, parameters_of
from wafersim.script.run import current

Original = Callable[..., Any]

_after_this_step = ExitStack()  # Undoes what has been done to an optimizer for one step.


@cache
def install() -> None:
    around(nn.Module, "__init__")(_make_module)
    around(DataLoader, "__init__")(_make_loader)
    around(DataLoader, "__iter__")(_iterate)
    around(Optimizer, "add_param_group")(_add_group)
    around(LRScheduler, "__init__")(_make_scheduler)
    around(ReduceLROnPlateau, "__init__")(_make_scheduler)
    around(nn.utils, "clip_grad_norm_")(_clip_norm)
    around(nn.utils, "clip_grad_value_")(_clip_values)
    around(torch, "save")(_save)
    register_optimizer_step_pre_hook(_before_step)
    register_optimizer_step_post_hook(lambda *_: _after_this_step.close())


def _note_if_early(made: object) -> None:
    if not backend.is_initialized and backend.made_early is None and _is_asked_for_by_user():
        backend.made_early = f"this {type(made).__name__}", caller()


def _is_asked_for_by_user() -> bool:
    """And not by a library that is being imported."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and not is_users(frame.f_code.co_filename):
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            return False
        frame = frame.f_back
    return frame is not None


def _make_module(original: Original, module: nn.Module, *args: Any, **kwargs: Any) -> None:
    _note_if_early(module)
    original(module, *args, **kwargs)


def _make_loader(original: Original, loader: DataLoader, *args: Any, **kwargs: Any) -> None:
    _note_if_early(loader)
    original(loader, *args, **kwargs)
    loader.made_at = caller()


def _iterate(original: Original, loader: DataLoader) -> Any:
    if not backend.is_imported:
        backend.loader = loader
    elif backend.is_in_step and not is_streamer_thread():
        backend.report(rules.DATALOADER_WRAPPED)
    return original(loader)


def _add_group(original: Original, optimizer: Optimizer, group: Any) -> None:
    original(optimizer, WatchedGroup(group) if isinstance(group, dict) else group)
    backend.updates.optimizers[optimizer] = None


def _make_scheduler(
    original: Original, scheduler: Any, optimizer: Optimizer, *args: Any, **kwargs: Any
) -> None:
    original(scheduler, optimizer, *args, **kwargs)
    backend.host_schedules.setdefault(optimizer, (type(scheduler).__name__, caller()))


def _clip_norm(
    original: Original, parameters: Any, max_norm: Any, *args: Any, **kwargs: Any
) -> Any:
    backend.updates.clipping = {"global_clipnorm": float(max_norm)}
    return original(parameters, max_norm, *args, **kwargs)


def _clip_values(
    original: Original, parameters: Any, clip_value: Any, *args: Any, **kwargs: Any
) -> Any:
    backend.updates.clipping = {"clipvalue": float(clip_value)}
    return original(parameters, clip_value, *args, **kwargs)


def _save(original: Original, *args: Any, **kwargs: Any) -> None:
    """A rehearsal must not put untrained weights in the place of trained ones."""
    if not backend.is_rehearsal:
        original(*args, **kwargs)


def _before_step(optimizer: Optimizer, *_: Any) -> None:
    if current().options.check and not backend.is_imported:
        _list_the_port(optimizer)
    updates = backend.updates
    may_step = updates.scaler is None or updates.scaler.before_step(optimizer)
    if backend.mode is not None or backend.is_dry:
        backend.before_update(optimizer)
    if not may_step or backend.is_dry or updates.has_overflowed:
        _withhold_gradients(optimizer)
    elif backend.mode is not None:
        _fuse(optimizer)
    updates.has_overflowed = False


def _withhold_gradients(optimizer: Optimizer) -> None:
    """Without them its step changes nothing, not even by a weight decay."""
    for parameter in parameters_of(optimizer):
        _after_this_step.callback(setattr, parameter, "grad", parameter.grad)
        parameter.grad = None


def _fuse(optimizer: Optimizer) -> None:
    """Where the script leaves the choice open, Adam takes its fused kernel, for the host's sake."""
    if type(optimizer) not in (Adam, AdamW):
        return
    for group in optimizer.param_groups:
        tensors = (each for p in group["params"] if p.grad is not None for each in (p, p.grad))
        is_plain = all(
            x.dtype == torch.float32 and not x.is_sparse and x.is_contiguous() for x in tensors
        )
        if is_plain and group["fused"] is group["foreach"] is None and not group["differentiable"]:
            _after_this_step.callback(group.update, fused=None)
            group["fused"] = True


def _list_the_port(optimizer: Optimizer) -> None:
    """Of a script that is plain PyTorch."""
    backend.report_early_objects()
    backend.report(rules.MODULE_WRAPPED, kind="model")
    backend.report(rules.DATALOADER_WRAPPED, getattr(backend.loader, "made_at", None))
    backend.report(rules.SESSION_REQUIRED)
    if not getattr(getattr(backend.loader, "batch_sampler", None), "drop_last", True):
        backend.report(rules.FIXED_BATCH, backend.loader.made_at)
    backend.check_rates(optimizer)
    current().stop()
