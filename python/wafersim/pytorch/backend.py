"""The state of a `cbtorch` script's run.

A run that may not execute is dry: under `compile_only`, `--check` and `--timing-only`, and once a
rule is broken before the first step. Its loop goes on for a while on outputs of zero, which shows
the loss, the optimizer and the rest of the findings. Unless it compiles, that is a rehearsal, whose
output is dropped and which ends the script.
"""

import io
import sys
import weakref
from typing import Any, Protocol, TextIO

from torch.optim import Optimizer

from wafersim.errors import bad_input
from wafersim.places import Place, caller
from wafersim.pytorch import rules
from wafersim.pytorch.chip import Chip
from wafersim.pytorch.loss_graphs import LossGraphs
from wafersim.pytorch.settings import Settings
from wafersim.pytorch.step_values import watch
from wafersim.pytorch.updates import Updates
from wafersim.script.rules import Rule
from wafersim.script.run import current
from wafersim.traced import TracedModel

REHEARSED_BATCHES = 12  # Of each epoch.
_MOST_REHEARSED = 72  # Calls and updates.


class Compilable(Protocol):
    def settle(self) -> None: ...
    def model(self) -> TracedModel: ...


class StepsUsedUp(BaseException):
    """Leaves the Session, after which the script goes on."""


class Backend:
    def __init__(self) -> None:
        self.settings = Settings()
        self.chip = Chip(self.settings)
        self.is_imported = False
        self.is_initialized = False
        self.made_early: tuple[str, Place | None] | None = None  # Before `initialize`.
        self.loader: Any = None  # The latest of a script that is not ported.
        self.updates = Updates()
        self.programs: list[Compilable] = []
        self.mode: str | None = None  # Of the Session that is open.
        self.first_mode: str | None = None
        self.batch_size: int | None = None
        self.may_end_short = False  # The Session's loader.
        self.closures = 0  # So many are running.
        self.epochs = 0
        self.steps = 0  # Of training.
        self.has_begun = False
        self.has_executed = False
        self.has_updated = False  # Or rehearsed it.
        self.host_schedules: weakref.WeakKeyDictionary[Optimizer, tuple[str, Place | None]]
        self.host_schedules = weakref.WeakKeyDictionary()
        self.rates: weakref.WeakKeyDictionary[Optimizer, list[float]] = weakref.WeakKeyDictionary()
        self._loss_graphs = LossGraphs()
        self._calls_outside: list[Place | None] = []  # Of a Session, under `compile_only`.
        self._compiles_by_hand = False
        self._reported: set[str] = set()
        self._compiled = 0  # So many of the programs.
        self._rehearsed = 0
        self._stdout: TextIO | None = None

    def initialize(self, settings: Settings) -> None:
        if self.has_begun and settings != self.settings:
            cause = f"{caller()}: `initialize` changes the settings of a run that has begun"
            raise bad_input(cause, "call it once, at the top of the script")
        self.settings, self.chip, self.is_initialized = settings, Chip(settings), True
        if self.is_on_device:
            self.report_early_objects()

    @property
    def is_on_device(self) -> bool:
        return self.settings.names_device or current().options.check

    @property
    def is_rehearsal(self) -> bool:
        run = current()
        is_doomed = run.is_rejected and not self.has_executed
        return self.has_begun and (run.options.check or run.options.timing_only or is_doomed)

    @property
    def is_dry(self) -> bool:
        return self.has_begun and (self.settings.compile_only or self.is_rehearsal)

    @property
    def has_steps_left(self) -> bool:
        most = current().options.steps
        return most is None or self.steps < most

    @property
    def is_in_step(self) -> bool:
        return self.mode is not None and self.closures == 0

    # Rules.

    def report(self, rule: Rule, place: Place | None = None, **fields: object) -> None:
        """An error counts once. It stops the run at once, unless a rehearsal can find more."""
        if rule.severity == "error" and self.has_reported(rule):
            return
        self._reported.add(rule.id)
        current().report(rule, place, **fields)
        if self.has_executed:
            current().enforce()

    def has_reported(self, rule: Rule) -> bool:
        return rule.id in self._reported

    def report_early_objects(self) -> None:
        if self.made_early is not None:
            what, place = self.made_early
            self.report(rules.INITIALIZE_FIRST, place, what=what)

    def admits_short_batch(self) -> bool:
        """Or else it is a change of the graph like any other."""
        if self.mode == "train" and self.may_end_short:
            self.report(rules.FIXED_BATCH)
        return self.mode != "train" or self.may_end_short

    def check_rates(self, optimizer: Optimizer) -> None:
        if optimizer in self.host_schedules:
            name, place = self.host_schedules[optimizer]
            self.report(rules.STATIC_LEARNING_RATE, place, what=f"the scheduler {name}")
        groups = optimizer.param_groups
        rates = [float(group.get("lr") or 0) for group in groups]
        for group, rate, first in zip(
            groups, rates, self.rates.setdefault(optimizer, rates), strict=False
        ):
            if rate != first:
                place = getattr(group, "set_at", None)
                self.report(rules.STATIC_LEARNING_RATE, place, what="a write to `param_groups`")

    # The course of the run.

    def begin(self) -> None:
        if self.has_begun:
            return
        self.has_begun = True
        run = current()
        if any(each.startswith("optimizer") for each in run.options.set):
            cause = "--set optimizer: it is the script's own optimizer that updates the weights"
            raise bad_input(cause, "change it in the script")
        self.report_early_objects()
        watch.on_read = self.note_read
        watch.on_backward = self._loss_graphs.note_backward
        watch.are_void = self.settings.compile_only and not run.options.check
        run.at_end.append(self.conclude)

    def before_call(self) -> None:
        self.begin()
        if self.mode is None and self.settings.compile_only:
            self._calls_outside.append(caller())
        elif self.mode is None:
            self.report(rules.SESSION_REQUIRED)
            if not current().options.check:
                current().enforce()
        self._rehearse()
        if self.mode == "train" and not self.has_steps_left:
            raise StepsUsedUp

    def mute(self) -> None:
        if self.is_rehearsal and self._stdout is None:
            self._stdout, sys.stdout = sys.stdout, io.StringIO()

    def _rehearse(self) -> None:
        """Counts a call of a module, or an update."""
        if not self.is_rehearsal:
            return
        self.mute()
        self._rehearsed += 1
        if self._rehearsed > _MOST_REHEARSED:
            if self.mode is None:
                self.conclude()
            raise StepsUsedUp

    def begin_session(self, mode: str) -> None:
        self.begin()
        self.mode, self.first_mode, self._rehearsed = mode, self.first_mode or mode, 0

    def before_update(self, optimizer: Optimizer) -> None:
        self.has_updated = True
        self.check_rates(optimizer)
        if change := self._loss_graphs.change_in_update(optimizer):
            self.report(rules.LOSS_CHANGES, change[1], difference=change[0])
        is_astray = self.mode is None and not self.settings.compile_only
        if not self.is_dry:
            self.settle()
        elif current().options.timing_only or (self.is_rehearsal and is_astray):
            self.conclude()
        self._rehearse()

    def note_read(self) -> None:
        if self.is_in_step:
            self.report(rules.FETCH_IN_STEP_CLOSURE)

    def settle(self) -> None:
        for program in self.programs:
            program.settle()

    def end_rehearsal(self) -> None:
        if self.is_rehearsal:
            self.conclude()

    def compile(self, validate_only: bool) -> None:
        """A script that asks for it needs no Session."""
        self._compiles_by_hand = True
        self.conclude(validate_only)

    def conclude(self, validate_only: bool = False) -> None:
        """Compiles what a dry run has traced. A rehearsal does not return."""
        sys.stdout = self._stdout or sys.stdout
        if not self.is_dry:
            return self.settle()
        run = current()
        if self._calls_outside and not self._compiles_by_hand:
            self.report(rules.SESSION_REQUIRED, self._calls_outside[0])
        models = [program.model() for program in self.programs[self._compiled :]]
        self._compiled = len(self.programs)
        for model in models:
            if validate_only:
                run.publish(run.check(model, rules.FLOW), model)
            else:
                self.chip.open(model)
        if self.is_rehearsal:
            run.stop()


backend = Backend()
