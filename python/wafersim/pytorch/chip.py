"""Opens devices as `cbtorch.initialize` asked."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from wafersim.device import Device
from wafersim.flags import set_keys, threads_of
from wafersim.pytorch.rules import FLOW
from wafersim.pytorch.settings import Settings
from wafersim.pytorch.tracing.lowering import array_of
from wafersim.pytorch.tracing.trace import Weight
from wafersim.script.run import current
from wafersim.traced import TracedModel


class Chip:
    def __init__(self, settings: Settings) -> None:
        self.workdir = Path(settings.service_workdir).absolute()
        self.keys: dict[str, Any] = {}
        if settings.use_cbfloat16:
            self.keys["precision.policy"] = "mixed_cbfloat16"
        if settings.compile_dir is not None:
            self.keys["run.compile_dir"] = os.path.abspath(settings.compile_dir)

    def open(self, model: TracedModel) -> Device:
        return current().open(model, FLOW)

    def open_provisional(self, model: TracedModel) -> Device:
        """It gives no result, and keeps its files apart from the run's."""
        run = current()
        run.check(model, FLOW)
        folder = self.workdir / "first_step"
        set_keys(model.job, {"run.model_dir": folder, "run.compile_dir": folder})
        return Device(model, threads_of({"threads": run.options.threads}), is_reported=False)


def arrays_of(weights: Iterable[Weight]) -> dict[str, Any]:
    return {each.name: array_of(each.tensor) for each in weights}
