"""The run of a script: its findings and its devices. Every vendor's API works through this."""

import json
import sys
import time
import traceback
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NoReturn

from wafersim.device import Device
from wafersim.errors import Error, Rejected, error_of
from wafersim.faults import Advice, diagnose_recording
from wafersim.flags import apply_flags, threads_of
from wafersim.native import core
from wafersim.places import Place, caller, first_of_users
from wafersim.recording import Recording
from wafersim.script.options import Options
from wafersim.script.rules import Rule, placed
from wafersim.traced import TracedModel

Finding = dict[str, Any]

SCRIPT_RAISED = Rule(
    "script-raised",
    "the script raised {what}, so nothing after this line was checked",
    "if that comes of the stand-ins for the model's outputs, ignore this; else mend the script",
    "warning",
)
# A mistyped name or a missing file is the script's own fault, whatever the values.
_OF_VALUES = (
    ArithmeticError,
    AssertionError,
    LookupError,
    RuntimeError,
    StopIteration,
    SystemExit,
    ValueError,
)


class Stop(BaseException):
    """Ends the script early, as `--check` does. Its own `except Exception` lets this pass."""


@dataclass(frozen=True)
class Flow:
    """What differs between the vendors' APIs."""

    arch: str  # Unless `--arch` names another.
    advise: Advice
    chip_fixes: Mapping[str, str]  # For the chip's own rules, by id: the fix in the script's terms.


class ScriptRun:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.last: core.Result | None = None
        self.statuses: list[str] = []
        self.at_end: list[Callable[[], object]] = []  # Called if the script reaches its end.
        self.forgives_errors = False  # The script's own, while a check runs it without values.
        self._findings: list[Finding] = []
        self._told = 0  # So many of them have been printed.
        self._devices: dict[Device, Flow | None] = {}
        self._last_checked: TracedModel | None = None
        self._closed_updates = 0
        self._threads = threads_of({"threads": options.threads})
        self._start = time.monotonic()

    # Rules.

    def report(self, rule: Rule, place: Place | None = None, **fields: object) -> None:
        """Notes a broken rule, by default at the line that is running, and goes on."""
        self._note([rule.finding(place or caller(), **fields)])

    @property
    def is_rejected(self) -> bool:
        goes_on = (
            self.options.value_of("run.on_rule_error") == "continue" and not self.options.check
        )
        return not goes_on and any(each["severity"] == "error" for each in self._findings)

    def enforce(self) -> None:
        """Raises Rejected if an error has been reported, unless the user has said to go on.

        `open` does this too, so that the rules of the script and of the chip come together.
        """
        if self.is_rejected:
            model = self._last_checked
            described = model.job.check() if model else core.Result()
            described.set_findings([])
            self._fail(described, "rejected")

    def stop(self) -> NoReturn:
        """Ends a check whose model could not be traced, or the like, with what has been found."""
        self.enforce()
        raise Stop

    def excuses(self, error: BaseException | None) -> bool:
        """Whether a run without real values may have made the script raise it. That is noted."""
        if not isinstance(error, _OF_VALUES) or isinstance(error, Error):
            return False
        what = traceback.format_exception_only(error)[-1].strip()
        frames = reversed(traceback.extract_tb(error.__traceback__))
        place = first_of_users((each.filename, each.lineno or 0) for each in frames)
        self.report(SCRIPT_RAISED, place, what=what)
        return True

    # Devices.

    @property
    def steps_left(self) -> int | None:
        """Of training, if `--steps` sets a limit. A loop that has none left ends as if done."""
        if self.options.steps is None:
            return None
        done = self._closed_updates + sum(device.updates for device in self._devices)
        return max(self.options.steps - done, 0)

    def check(self, model: TracedModel, flow: Flow) -> core.Result:
        """Applies the command line and every rule. Raises Rejected, but maps nothing."""
        apply_flags(model.job, {"arch": self.options.arch or flow.arch, "set": self.options.set})
        checked = model.job.check()
        result = json.loads(checked.json())
        if result["status"] not in ("ok", "rejected"):
            raise error_of(checked)
        self._last_checked = model
        reported = {finding["rule"] for finding in self._findings}
        self._note(
            placed({**each, "fix": flow.chip_fixes.get(each["rule"], each["fix"])}, caller())
            for each in result["findings"]
            if each["rule"] not in reported
        )
        checked.set_findings([])
        checked.set_status("ok")
        if self.is_rejected:
            self._fail(checked, "rejected")
        return checked

    def open(self, model: TracedModel, flow: Flow, is_reported: bool = True) -> Device:
        """Checks and compiles. Under `--check` and `--timing-only` the script ends here.

        One that is not reported, such as for validation, leaves no result.
        """
        checked = self.check(model, flow)
        if self.options.check:
            self.publish(checked, model)
            raise Stop
        if self.options.timing_only:
            apply_flags(model.job, {"timing_only": True})
            self.publish(model.job.run(self._threads, False), model)
            raise Stop
        recording = Recording(model.graph.batch) if self.options.diagnose and is_reported else None
        device = Device(model, self._threads, recording, is_reported)
        self._devices[device] = flow if is_reported else None
        return device

    def close(self, device: Device) -> None:
        """Prints and stores its result. One that is still open is closed after the script."""
        if device not in self._devices:
            return
        flow = self._devices[device]
        self.discard(device)
        if flow is None:
            return
        found = device.result()
        if device.recording is not None and device.recording.steps:
            found = diagnose_recording(device.model, device.recording, self._threads, flow.advise)
        found.set_host_seconds(time.monotonic() - device.opened)
        self.publish(found, device.model, lambda: found.store_in(device.model_dir))

    def discard(self, device: Device) -> None:
        """For one that was only provisional."""
        del self._devices[device]
        self._closed_updates += device.updates

    # Results.

    def publish(
        self,
        found: core.Result,
        model: TracedModel | None = None,
        store: Callable[[], None] | None = None,
    ) -> None:
        """Joins the script's findings to a result, which becomes the last one, and prints it.

        The result holds all the findings so far, but those that were printed before are left out
        of the text, unless they are why the run failed.
        """
        for assumption in model.assumptions if model else ():
            found.assume(assumption)
        findings = self._join_findings(found)
        if store is not None:
            store()
        self.last = found
        status = json.loads(found.json())["status"]
        self.statuses.append(status)
        told = [
            each
            for each in self._findings[: self._told]
            if status != "rejected" or each["severity"] != "error"
        ]
        self._told = len(self._findings)
        found.set_findings([each for each in findings if each not in told])
        text = found.summary()
        found.set_findings(findings)
        sys.stdout.flush()
        print(text, end="", file=sys.stdout if self.options.check else sys.stderr)

    def finish(self, error: BaseException | None) -> None:
        """After the script, whatever became of it."""
        try:
            for callback in self.at_end if error is None else ():
                callback()
        except (Stop, Error) as ending:
            error = ending
        told = self._told
        if isinstance(error, Rejected):  # The findings go below the last summary, which is its own.
            self._told = len(self._findings)
        for device in sorted(self._devices, key=lambda each: each.last_used):
            self.close(device)
        if isinstance(error, Rejected):
            self._told = told
        if isinstance(error, Error):
            self.publish(error.found)
        elif self._told < len(self._findings) or (self.last is None and self.options.check):
            self._publish_late_findings()

    def _publish_late_findings(self) -> None:
        """They join the last run's result."""
        last, late = self.last, core.Result()
        errors = (each for each in self._findings[self._told :] if each["severity"] == "error")
        status = "rejected" if self.is_rejected and any(errors) else "ok"
        late.set_status(status)
        late.set_host_seconds(time.monotonic() - self._start)
        self.publish(late)
        self.last = last or late
        self._join_findings(self.last)
        if status != "ok":
            self.last.set_status(status)

    def _join_findings(self, found: core.Result) -> list[Finding]:
        """The chip's rules have been noted already, in the script's words."""
        noted = {finding["rule"] for finding in self._findings}
        own = [each for each in json.loads(found.json())["findings"] if each["rule"] not in noted]
        found.set_findings(findings := [*self._findings, *own])
        return findings

    def _note(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            if finding not in self._findings:
                self._findings.append(finding)

    def _fail(self, found: core.Result, status: str) -> NoReturn:
        found.set_status(status)
        found.set_host_seconds(time.monotonic() - self._start)
        self._join_findings(found)
        self.statuses.append(status)
        raise error_of(found)


_current: ScriptRun | None = None


def begin(options: Options) -> ScriptRun:
    global _current
    _current = ScriptRun(options)
    return _current


def current() -> ScriptRun:
    return _current or begin(Options())
