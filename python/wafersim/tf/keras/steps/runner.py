"""Takes the steps of one of a model's functions, with a device for each shape of batch."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from wafersim.places import script_name
from wafersim.script.rules import Rule
from wafersim.script.run import current
from wafersim.tf.keras.calls import is_watched, loop, model_in_fit
from wafersim.tf.keras.steps.graph import StepGraph
from wafersim.tf.keras.steps.mirror import Mirror, release
from wafersim.tf.keras.steps.program import Batch, Program, rows_of
from wafersim.tf.keras.targets import Call, Target, placement

MOST_DEVICES = 16  # That are open at once. A search over many models would fill the memory.

STATIC_OPTIMIZER = Rule(
    "static-optimizer",
    "the optimizer's {name} has changed, but the chip goes on with the value that it had at first",
    "change only the learning rate, or compile the model again with a new optimizer",
    "warning",
)


@dataclass(eq=False)
class _Compiled:
    program: Program
    is_reported: bool  # Its result is one of the script's.
    mirror: Mirror | None = None  # While its device is open.


class Runner:
    def __init__(self, target: Target, model: Any = None) -> None:
        self._target, self._model = target, model
        self._graphs: dict[object, StepGraph] = {}
        self._compiled: dict[object, _Compiled] = {}
        self._loop: Call | None = None
        self._largest = 0
        self._last: Any = None
        placement.is_used = True

    def step(self, batch: Batch, make_graph: Callable[[], StepGraph], layout: str) -> Any:
        """`layout` tells apart the ways in which the arrays may be nested."""
        compiled = self._compiled_for(batch, make_graph, layout)
        run, trains = current(), compiled.program.step.mode == "train"
        if trains and run.steps_left == 0 and self._last is not None:
            return self._stop_training()
        if run.options.check and not trains:
            # Training has the most rules, so this is checked only if none follows.
            run.at_end.append(partial(self._open, compiled))
            return compiled.program.results_without_chip(batch)
        self._last = self._take(compiled, batch, trains and run.steps_left != 0)
        return self._stop_training() if trains and run.steps_left == 0 else self._last

    def _take(self, compiled: _Compiled, batch: Batch, trains: bool) -> Any:
        program, mirror = compiled.program, compiled.mirror or self._open(compiled)
        if program.cut.host_reads_weights:
            release()
        was_away, rate = mirror.hold(), None
        if was_away:
            current().enforce()  # A later call may have broken a rule.
        if trains and program.optimizer is not None:
            rate = program.optimizer.rate(mirror.iterations, was_away)
            self._target.check_rate(rate)
            for name in program.optimizer.changed_settings() if was_away else ():
                current().report(STATIC_OPTIMIZER, name=name)
        results = program.results(batch, program.run(mirror.device, batch, rate))
        if program.step.mode == "eval":
            mirror.device.accuracy = _accuracy_in(results)
        if is_watched():
            release()
        return results

    def _stop_training(self) -> Any:
        if self._model is not None:
            self._model.stop_training = True
        return self._last

    def _compiled_for(
        self, batch: Batch, make_graph: Callable[[], StepGraph], layout: str
    ) -> _Compiled:
        shapes = (layout, *((each.dtype, each.shape[1:]) for each in batch))
        if shapes not in self._graphs:
            self._graphs[shapes] = make_graph()
            self._target.check_step(self._graphs[shapes])
        graph, rows = self._graphs[shapes], rows_of(batch)
        full = self._full_batch(rows)
        if rows < full and graph.mode == "train":
            self._target.check_short_batch(rows, full)
        is_aside = graph.mode != "train" and (model_in_fit() is not None or _is_diagnosing())
        usual = self._compiled.get((shapes, full, is_aside))
        if usual is not None and usual.program.takes(rows):
            return usual
        key = (shapes, rows, is_aside or (usual is not None))
        if key not in self._compiled:
            self._compiled[key] = _Compiled(Program(graph, batch), is_reported=not key[-1])
        return self._compiled[key]

    def _full_batch(self, rows: int) -> int:
        """The largest of this loop so far."""
        if self._loop is not loop():
            self._loop, self._largest = loop(), 0
        self._largest = max(self._largest, rows)
        return self._largest

    def _open(self, compiled: _Compiled) -> Mirror:
        release()
        if len(_open) >= MOST_DEVICES:
            _close(min(_open, key=lambda each: each.mirror.device.last_used if each.mirror else 0))
        step = compiled.program.step
        keys = compiled.program.precision | self._target.keys(step)
        if step.mode != "train" or not compiled.is_reported:
            folder = step.mode if compiled.is_reported else "aside"
            keys["run.model_dir"] = Path("out", Path(script_name()).stem, folder)
        device = current().open(
            compiled.program.model(keys), self._target.flow, compiled.is_reported
        )
        compiled.mirror = Mirror(compiled.program, device)
        _open.append(compiled)
        return compiled.mirror


_open: list[_Compiled] = []


def _close(compiled: _Compiled) -> None:
    assert compiled.mirror is not None
    current().close(compiled.mirror.device)
    compiled.mirror = None
    _open.remove(compiled)


def _accuracy_in(logs: Any) -> float | None:
    given = logs.get("accuracy") if isinstance(logs, dict) else None
    return None if given is None else float(given)


def _is_diagnosing() -> bool:
    """Training, whose result must then stay the last."""
    return current().options.diagnose and any(each.program.optimizer for each in _open)
