"""Which chip a Keras model runs on, and under whose rules."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

from wafersim.script.run import Flow, current
from wafersim.tf.keras.steps.graph import StepGraph
from wafersim.tf.tracing import advise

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
        self.for_flags: Target = Target()  # For a script that does not, if no other chip is named.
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

    def target_of(self, model: Any) -> Target | None:
        return self._models.get(model) or self._scope or self.default or self._by_flags()

    def has_on_chip(self, variable: Any) -> bool:
        weights = (weight for model in self._models if model.built for weight in model.weights)
        return self.default is not None or any(weight is variable for weight in weights)

    def _by_flags(self) -> Target | None:
        """A user who names a chip, or asks for a check, wants the model to be simulated."""
        options = current().options
        is_asked = options.arch or options.check or options.diagnose or options.timing_only
        if self.is_explicit or "cerebras" in sys.modules or not is_asked:
            return None
        return self.for_flags if "tpu" in (options.arch or "tpu").lower() else _PLAIN


_PLAIN = Target()
placement = Placement()
