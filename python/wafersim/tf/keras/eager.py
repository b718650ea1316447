"""Gives Keras's eager loops, in Keras 2 and 3 alike, functions that step on the simulator."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import numpy as np
import tensorflow as tf

from wafersim.patching import around
from wafersim.tf.keras.steps.recorder import record
from wafersim.tf.keras.steps.runner import Runner
from wafersim.tf.keras.targets import Target, placement

_MODES = {"train": "train", "test": "eval", "predict": "predict"}


def arrays_of(data: Any) -> list[Any]:
    return [np.asarray(each) for each in tf.nest.flatten(data) if each is not None]


def layout_of(data: Any) -> str:
    return repr(tf.nest.map_structure(lambda each: each is None, data))


class _Function:
    """Stands for `model.train_function` or one of its two siblings."""

    def __init__(self, model: Any, name: str, target: Target) -> None:
        self._model, self._mode = model, _MODES[name]
        self._step = getattr(model, f"{name}_step")
        self._runner = Runner(target, model)

    def __call__(self, batches: Iterator[Any] | list[Any]) -> Any:
        results = [self._take(data) for data in islice(batches, self._steps_per_execution())]
        if not results:
            raise StopIteration
        if self._mode == "predict" and len(results) > 1:
            return tf.nest.map_structure(lambda *parts: tf.concat(parts, 0), *results)
        return results[-1]

    def _steps_per_execution(self) -> int:
        count = self._model.steps_per_execution  # Keras 2 keeps it in a variable.
        return 1 if count is None else int(count)

    def _take(self, data: Any) -> Any:
        return self._runner.step(
            arrays_of(data), lambda: record(self._step, data, self._mode), layout_of(data)
        )


def _make_function(original: Callable[..., Any], model: Any, force: bool = False) -> Any:
    name = original.__name__.split("_")[1]
    attribute = f"{name}_function"
    if (target := placement.target_of(model)) is None:
        return original(model, force)
    if force or not isinstance(getattr(model, attribute), _Function):
        setattr(model, attribute, _Function(model, name, target))
    return getattr(model, attribute)


def replace_eager_functions(model: type) -> None:
    for name in _MODES:
        around(model, f"make_{name}_function")(_make_function)
