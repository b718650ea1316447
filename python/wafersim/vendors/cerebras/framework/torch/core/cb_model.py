"""`cm`. There is one process, which is the master, the streamer and the receiver."""

import io
import os
import time
from collections.abc import Callable
from typing import Any

import torch

from wafersim.native import core
from wafersim.pytorch.backend import backend
from wafersim.pytorch.nests import leaves
from wafersim.pytorch.session import add_step_closure as add_step_closure
from wafersim.pytorch.session import step_closure as step_closure
from wafersim.pytorch.step_values import StepValue, plain


def use_cs() -> bool:
    return backend.is_on_device


is_wse_device = use_cs


def is_appliance() -> bool:
    return backend.settings.appliance


def device() -> torch.device:
    """The script's tensors stay on the host."""
    return torch.device("cpu")


def is_master_ordinal(local: bool = True) -> bool:
    return True


def get_ordinal() -> int:
    return 0


def num_tasks() -> int:
    return 1


is_streamer = is_receiver = is_master_ordinal
get_streaming_rank = get_ordinal
num_streamers = num_receivers = num_tasks


def get_run_step() -> int:
    return backend.steps


def mark_step() -> None:
    """A step runs as the script takes it, and so do its closures. Nothing is left to do."""


run_step_closures = mark_step


def set_run_config(*steps: int | None) -> None:
    """The number of steps and of those between checkpoints, which the script's loop decides."""


def rendezvous(tag: str, payload: Any = b"") -> list[Any]:
    return [payload]


def mesh_reduce(tag: str, data: Any, reduce_fn: Callable[[list[Any]], Any]) -> Any:
    return reduce_fn([data])


def master_print(*args: Any, **kwargs: Any) -> None:
    print(*args, **kwargs)


def to_cpu(nest: Any) -> Any:
    if leaves(nest, StepValue):
        backend.note_read()
    return plain(nest)


def save(
    data: Any,
    file_or_path: Any,
    master_only: bool = True,
    global_master: bool = False,
    post_transfer_callback: Callable[[Any], Any] | None = None,
) -> None:
    """In the format of `torch.save`. A path is written whole or not at all."""
    if backend.is_rehearsal:
        return
    state = plain(data)
    state = post_transfer_callback(state) if post_transfer_callback else state
    if not isinstance(file_or_path, str | os.PathLike):
        torch.save(state, file_or_path)
        return
    image = io.BytesIO()
    torch.save(state, image)
    core.write_or_rescue(file_or_path, image.getvalue())


class RateTracker:
    """Samples a second, by the host's clock. The chip's own rate is in the summary."""

    def __init__(self, smooth_factor: float = 0.4) -> None:
        self._smooth_factor = smooth_factor
        self._start = self._mark = time.perf_counter()
        self._count = self._partial_count = 0.0
        self._rate: float | None = None

    def add(self, count: float) -> None:
        self._partial_count += count

    def rate(self) -> float:
        """Since it was last asked, smoothed with the answer then."""
        now = time.perf_counter()
        if self._partial_count:
            latest = self._partial_count / (now - self._mark)
            self._rate = latest + self._smooth_factor * ((self._rate or latest) - latest)
            self._count, self._partial_count, self._mark = self._count + self._partial_count, 0, now
        return self._rate or 0

    def global_rate(self) -> float:
        return (self._count + self._partial_count) / (time.perf_counter() - self._start)
