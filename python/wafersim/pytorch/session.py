"""The wrapped loader, the Session around the loop, and its step closures."""

import functools
import linecache
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import islice
from types import TracebackType
from typing import Any, ClassVar, Self

from torch import nn
from torch.nn.modules.module import register_module_forward_pre_hook

from wafersim.errors import Error
from wafersim.places import caller, is_users
from wafersim.pytorch import rules
from wafersim.pytorch.backend import REHEARSED_BATCHES, StepsUsedUp, backend
from wafersim.pytorch.module import Wrapped
from wafersim.pytorch.step_values import StepValue, plain
from wafersim.pytorch.streamer import Streamer, is_streamer_thread
from wafersim.pytorch.tracing.capture import is_tracing
from wafersim.script.run import current

MODES = ("train", "eval")
_MOST_EMPTY_EPOCHS = 1000  # A loop that counts steps would never end.


class Loader:
    """It has the attributes of the loader that it wraps."""

    def __init__(self, loader: Iterable[Any]) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_loader"), name)

    def __len__(self) -> int:
        return len(self._loader)  # type: ignore[arg-type]

    def __iter__(self) -> Iterator[Any]:
        if Session.open is not None:
            return Session.open.epoch(self._loader)
        if backend.settings.compile_only:
            note_loader(self._loader)
            return islice(self._loader, 1)
        return iter(self._loader)


class Session:
    """The loop runs inside it. Without a device it does nothing."""

    open: ClassVar["Session | None"] = None

    def __init__(self, dataloader: Iterable[Any], mode: str) -> None:
        self.dataloader = dataloader
        self.mode = mode
        self._place = caller()
        self._empty_epochs = 0
        self._streamer: Streamer | None = None
        self._exits = ExitStack()

    def __enter__(self) -> Self:
        if not backend.is_on_device:
            return self
        self._exits.callback(_resume, Session.open, backend.mode)
        self._check()
        settings = backend.settings
        timeouts = settings.autostart_timeout, settings.shutdown_timeout
        self._streamer = None if backend.is_dry else Streamer(backend.chip.workdir, *timeouts)
        self._exits.enter_context(register_module_forward_pre_hook(_check_wrapped))
        Session.open = self
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, frames: TracebackType | None
    ) -> bool:
        if Session.open is not self:
            return False
        is_done = error is None or self._is_of_our_making(error)
        self._exits.close()
        if self._streamer is not None and not is_done:
            self._streamer.abandon()
        if is_done or not (backend.is_dry or isinstance(error, Error)):
            self._finish()
        if self._streamer is not None and is_done:
            self._streamer.stop()
        return is_done

    def add_step_closure(
        self, closure: Callable[..., Any], args: Iterable[Any] = (), kwargs: Any = None, **_: Any
    ) -> None:
        add_step_closure(closure, args, kwargs)

    def epoch(self, loader: Iterable[Any]) -> Iterator[Any]:
        backend.epochs += 1
        note_loader(loader)
        if self._is_used_up:
            self._empty_epochs += 1
            if self._empty_epochs > _MOST_EMPTY_EPOCHS:
                raise StepsUsedUp
            return
        batches = self._streamer.batches(loader) if self._streamer else as_closure(iter)(loader)
        most = REHEARSED_BATCHES if backend.is_rehearsal else 1 if backend.is_dry else None
        for batch in islice(batches, most):
            yield batch
            if self._is_used_up:
                return

    @property
    def _is_used_up(self) -> bool:
        return backend.mode == "train" and not backend.has_steps_left

    def _check(self) -> None:
        first = backend.first_mode
        if self.mode not in MODES:
            backend.report(rules.SESSION_MODE, self._place, cause=f"the mode is {self.mode!r}")
        elif first not in (None, self.mode):
            cause = f'the mode is "{self.mode}", and the wafer has been programmed for "{first}"'
            backend.report(rules.SESSION_MODE, self._place, cause=cause)
        backend.begin_session("eval" if self.mode in ("eval", "predict", "inference") else "train")
        if not isinstance(self.dataloader, Loader):
            backend.report(rules.DATALOADER_WRAPPED, self._place)
        note_loader(self.dataloader)
        if self.mode == "train" and backend.batch_size is not None and backend.may_end_short:
            backend.report(rules.FIXED_BATCH, getattr(self.dataloader, "made_at", self._place))

    def _is_of_our_making(self, error: BaseException) -> bool:
        """Whether the loop failed because it was cut short, or had no real values."""
        if isinstance(error, StepsUsedUp):
            return True
        if not isinstance(error, Exception) or isinstance(error, Error):
            return False
        is_cut = self._empty_epochs > 0 or (self._is_used_up and isinstance(error, StopIteration))
        if is_cut:
            what = traceback.format_exception_only(error)[-1].strip()
            print(f"wafersim: the shortened loop ended with {what}", file=sys.stderr)
            return True
        has_stepped = backend.has_updated or (backend.mode == "eval" and bool(backend.programs))
        return backend.is_dry and has_stepped and current().excuses(error)

    def _finish(self) -> None:
        run = current()
        if run.options.check and not run.forgives_errors and _opens_several_sessions():
            run.forgives_errors = True
        else:
            backend.conclude()


def _resume(outer: Session | None, mode: str | None) -> None:
    Session.open, backend.mode = outer, mode


def note_loader(loader: Any) -> None:
    sampler = getattr(loader, "batch_sampler", None)
    backend.batch_size = getattr(sampler, "batch_size", None)
    backend.may_end_short = not getattr(sampler, "drop_last", False)


def _opens_several_sessions() -> bool:
    """If so, a check goes on after the first, to learn the mode of the next."""
    files = {frame.filename for frame in traceback.extract_stack() if is_users(frame.filename)}
    return sum("".join(linecache.getlines(file)).count("Session(") for file in files) > 1


def _check_wrapped(module: nn.Module, _: Any) -> None:
    if isinstance(module, Wrapped) or is_tracing() or is_streamer_thread():
        return
    if not backend.is_in_step or next(module.parameters(), None) is None:
        return
    if not any(isinstance(each, Wrapped) for each in module.modules()):
        backend.report(rules.MODULE_WRAPPED, kind=type(module).__name__)
        backend.mute()


def as_closure(function: Callable[..., Any]) -> Callable[..., Any]:
    """What it does is the host's business, and no part of the step."""

    @functools.wraps(function)
    def closure(*args: Any, **kwargs: Any) -> Any:
        backend.closures += 1
        try:
            return function(*map(_fetched, args), **{k: _fetched(v) for k, v in kwargs.items()})
        finally:
            backend.closures -= 1

    return closure


def _fetched(argument: Any) -> Any:
    """A list or a dict stays the very same, since a closure may add to it."""
    return plain(argument) if isinstance(argument, StepValue) else argument


def step_closure(function: Callable[..., Any]) -> Callable[..., Any]:
    """It runs at once, as a step's values are there by then. Under `compile_only` it never does."""
    closure = as_closure(function)

    @functools.wraps(function)
    def run(*args: Any, **kwargs: Any) -> Any:
        is_void = backend.settings.compile_only and backend.has_begun and not backend.is_rehearsal
        return None if is_void else closure(*args, **kwargs)

    return run


def add_step_closure(
    closure: Callable[..., Any], args: Iterable[Any] = (), kwargs: Any = None, **_: Any
) -> None:
    step_closure(closure)(*args, **(kwargs or {}))
