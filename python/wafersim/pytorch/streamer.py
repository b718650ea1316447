"""The worker that fetches a Session's batches."""

import contextlib
import queue
import random
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.data import (
    BatchSampler,
    DataLoader,
    IterableDataset,
    TensorDataset,
    default_collate,
)

from wafersim.errors import bad_input

_END = object()
_THREAD = "cbtorch streamer"


def is_streamer_thread() -> bool:
    return threading.current_thread().name == _THREAD


class Streamer:
    def __init__(self, workdir: Path, start_seconds: float, shutdown_seconds: float) -> None:
        self._start_seconds: float | None = start_seconds  # None once it has given a batch.
        self._shutdown_seconds = shutdown_seconds
        self._log_file = workdir / "streamer.log"
        self._jobs: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None]
        self._jobs = queue.SimpleQueue()
        self._batches = 0
        self._is_ended = False
        try:
            workdir.mkdir(parents=True, exist_ok=True)
            self._log_file.touch()
        except OSError as error:
            cause = f"the streamer cannot work in {workdir}: {error.strerror}"
            raise bad_input(cause, "give `initialize` another service_workdir") from None
        self._log("started")
        self._worker = threading.Thread(target=self._work, name=_THREAD, daemon=True)
        self._worker.start()

    def batches(self, loader: Iterable[Any]) -> Iterator[Any]:
        """It runs one batch ahead of the script, once it has seen that fetching draws no number.

        Otherwise the two would draw in an order of chance. Nor is a stream read ahead, whose batch
        would be lost if the loop ended early.
        """
        dataset = getattr(loader, "dataset", None)
        may_run_ahead = dataset is not None and not isinstance(dataset, IterableDataset)
        begun = time.monotonic()
        iterator = self._result(self._submit(lambda: iter(_by_whole_batches(loader))), begun)
        ahead = None
        while True:
            draws = _random_state() if may_run_ahead and ahead is None else None
            batch = self._result(ahead or self._submit(lambda: next(iterator, _END)), begun)
            if batch is _END:
                return
            self._start_seconds = None
            self._batches += 1
            if ahead is not None or (may_run_ahead and draws == _random_state()):
                ahead = self._submit(lambda: next(iterator, _END))
            yield batch

    def stop(self) -> None:
        self._end()
        self._worker.join(self._shutdown_seconds)
        if self._worker.is_alive():
            raise self._late("stop", "shutdown_timeout", self._shutdown_seconds)
        self._log(f"stopped after {self._batches} batches")

    def abandon(self) -> None:
        """For a Session that ends with an error of its own."""
        self._end()
        self._log(f"abandoned after {self._batches} batches")

    def _end(self) -> None:
        self._is_ended = True
        self._jobs.put(None)

    def _submit(self, job: Callable[[], Any]) -> Future[Any]:
        future: Future[Any] = Future()
        if self._is_ended:  # An epoch has outlived its Session.
            future.set_result(job())
        else:
            self._jobs.put((future, job))
        return future

    def _result(self, future: Future[Any], begun: float) -> Any:
        allowed = self._start_seconds
        if allowed is not None and not wait([future], begun + allowed - time.monotonic()).done:
            raise self._late("give its first batch", "autostart_timeout", allowed)
        return future.result()

    def _work(self) -> None:
        for future, job in iter(self._jobs.get, None):
            try:
                future.set_result(job())
            except BaseException as error:
                future.set_exception(error)

    def _late(self, task: str, argument: str, seconds: float) -> TimeoutError:
        cause = f"the streamer did not {task} within {seconds:g} s"
        self._log(cause)
        fix = f"give `cbtorch.initialize` a larger {argument}, or make the loader faster"
        return TimeoutError(f"{cause}\n  fix: {fix}")

    def _log(self, event: str) -> None:
        """A full disk is no reason to stop the training."""
        with contextlib.suppress(OSError), self._log_file.open("a") as log:
            print(time.strftime("%Y-%m-%d %H:%M:%S"), event, file=log)


def _by_whole_batches(loader: Any) -> Any:
    """A loader of the same batches and draws, which indexes tensors once in place of each row."""
    is_plain = type(loader) is DataLoader and type(loader.dataset) is TensorDataset
    if not is_plain or loader.collate_fn is not default_collate or loader.num_workers > 0:
        return loader
    if type(batches := loader.batch_sampler) is not BatchSampler:
        return loader
    return DataLoader(loader.dataset, None, sampler=batches, generator=loader.generator)


def _random_state() -> tuple[Any, ...]:
    of_numpy = [np.asarray(each).tobytes() for each in np.random.get_state()]
    return torch.get_rng_state().numpy().tobytes(), random.getstate(), of_numpy
