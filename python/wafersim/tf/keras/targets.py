"""Which chip a Keras model runs on, and under whose rules."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any
from weakref import WeakKeyDictionary

from wafersim.native import core
from wafersim.places import Place
from wafersim.script.rules import Rule
from wafersim.script.run import Flow, current
from wafersim.tf.keras.steps.graph import StepGraph
from wafersim.tf.tracing import advise

MODEL_ON_TPU = Rule(
    "model-on-tpu",
    "the script has a TPU strategy, but this trains a model on the host",
    "build the model in strategy.scope(), or train the one that keras_to_tpu_model returns",
    "warning",
)
# The rules by which a vendor's chips are known, whatever their files are called.
TPU_MARK = "bfloat16-not-float16"
ASCEND_MARK = "matrix-format-required"
_BATCH_HOOKS = [
    f"on_{mode}batch_{end}"
    for mode in ("", "train_", "test_", "predict_")
    for end in ("begin", "end")
]


def is_keras_2(model: Any) -> bool:
    return any(each.__module__.startswith("tf_keras.") for each in type(model).__mro__)


@dataclass(frozen=True, eq=False)
class Call:
    """Of `fit`, `evaluate`, `predict` or one of their forms for a single batch."""

    model: Any
    name: str
    arguments: Mapping[str, Any]

    @property
    def trains(self) -> bool:
        return self.name in ("fit", "train_on_batch")

    @property
    def is_one_batch(self) -> bool:
        return self.name.endswith("_on_batch")

    @cached_property
    def has_batch_callbacks(self) -> bool:
        return any(map(_may_touch_weights, self.callbacks))

    @property
    def callbacks(self) -> list[Any]:
        given = self.arguments.get("callbacks") or []
        given = getattr(given, "callbacks", given)
        return list(given) if isinstance(given, list | tuple) else [given]


def _may_touch_weights(callback: Any) -> bool:
    """Between two batches. Keras's own callbacks do only if they save that often."""
    modules = (getattr(getattr(callback, hook, None), "__module__", "") for hook in _BATCH_HOOKS)
    is_keras = all(str(module).startswith(("keras.", "tf_keras.")) for module in modules)
    return not is_keras or isinstance(getattr(callback, "save_freq", None), int)


class Target:
    """A chip with no rules but its own. A vendor's API adds to them."""

    flow = Flow("tpu-v3", advise, {"mixed-precision-required": "set the policy mixed_float16"})

    def check_call(self, call: Call) -> None:
        """Before Keras does anything."""

    def check_step(self, step: StepGraph) -> None:
        """Once it has been traced."""

    def check_unused(self, model: Any) -> None:
        """At the end of a script that has built it, but has run nothing on a chip."""

    def check_rate(self, rate: float) -> None:
        """Whenever callbacks have had a chance to change it."""

    def check_short_batch(self, rows: int, batch: int) -> None:
        """In training."""

    def keys(self, step: StepGraph) -> dict[str, Any]:
        """Of the workload, beyond those of the model and its optimizer."""
        return {}


class Placement:
    def __init__(self) -> None:
        self.default: Target | None = None  # For every model that has none of its own.
        self.is_explicit = False  # The script says for itself what runs where.
        self.uses_tpu = False
        self.for_flags: dict[str, Target] = {}  # For one that does not, by its chip's mark.
        self.is_used = False  # A chip has been given a step.
        self.trained_on_host: Place | None = None
        self._latest: Any = None  # Of the models that have a chip.
        self._scope: Target | None = None
        self._models: WeakKeyDictionary[Any, Target] = WeakKeyDictionary()

    @contextmanager
    def scope(self, target: Target) -> Iterator[None]:
        outer, self._scope = self._scope, target
        try:
            yield
        finally:
            self._scope = outer

    def put(self, model: Any, target: Target | None = None) -> None:
        """By default on the chip whose scope is open, if one is."""
        if (chosen := target or self._scope) is not None:
            self._models[model] = chosen
        if self.target_of(model) is not None:
            self._latest = model

    def target_of(self, model: Any) -> Target | None:
        return self._models.get(model) or self._scope or self.default or self._by_flags()

    def has_on_chip(self, variable: Any) -> bool:
        weights = (weight for model in self._models if model.built for weight in model.weights)
        return self.default is not None or any(weight is variable for weight in weights)

    def check_if_unused(self) -> None:
        if self.is_used:
            return
        if self.is_explicit and self.trained_on_host is not None:
            current().report(MODEL_ON_TPU, self.trained_on_host)
        if self._latest is not None and (target := self.target_of(self._latest)) is not None:
            target.check_unused(self._latest)

    def _by_flags(self) -> Target | None:
        """A user who names a chip, or asks for a check, wants the model to be simulated."""
        options = current().options
        is_asked = options.arch or options.check or options.diagnose or options.timing_only
        if self.is_explicit or "cerebras" in sys.modules or not is_asked:
            return None
        rules = _rules_of_chip(options.arch or _PLAIN.flow.arch)
        return next((each for mark, each in self.for_flags.items() if mark in rules), _PLAIN)


_rules_of_chip = cache(core.rules_of_chip)
_PLAIN = Target()
placement = Placement()
