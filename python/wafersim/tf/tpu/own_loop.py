"""`strategy.run`, for a script with a loop of its own."""

import functools
from collections.abc import Callable, Hashable
from types import FunctionType, MethodType
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.eager.polymorphic_function.polymorphic_function import Function

from wafersim.patching import around
from wafersim.tf.keras.eager import arrays_of, layout_of
from wafersim.tf.keras.steps.recorder import is_recording, record
from wafersim.tf.keras.steps.runner import Runner
from wafersim.tf.keras.targets import Target


class _NeedsPython(BaseException):
    """Ends the tracing of a `tf.function`, since no graph can hold a step of the simulator."""


class OwnSteps:
    def __init__(self, target: Target) -> None:
        self._runners: dict[Hashable, Runner] = {}
        self._target = target

    def run(self, fn: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if is_recording():
            return fn(*args, **kwargs)
        if tf.inside_function():
            raise _NeedsPython
        flat = tf.nest.flatten((args, kwargs))
        data = [each if isinstance(each, tf.Tensor | np.ndarray) else None for each in flat]
        others = [each for each, array in zip(flat, data, strict=True) if array is None]

        def step(given: list[Any]) -> Any:
            joined = [old if new is None else new for new, old in zip(given, flat, strict=True)]
            its_args, its_kwargs = tf.nest.pack_sequence_as((args, kwargs), joined)
            return fn(*its_args, **its_kwargs)

        key = (_identity_of(fn), *map(_identity_of, others))
        if key not in self._runners:
            self._runners[key] = Runner(self._target)
        layout = layout_of((args, kwargs))
        return self._runners[key].step(arrays_of(data), lambda: record(step, data, None), layout)


class _Held:
    """Equal only for the same object, which it keeps alive."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def __hash__(self) -> int:
        return id(self._value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Held) and other._value is self._value


def _identity_of(value: Any, depth: int = 3) -> Hashable:
    """The same for a function that each pass of a loop defines anew, around the same objects."""
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, FunctionType):
        parts = [cell.cell_contents for cell in value.__closure__ or ()]
        code: Hashable = value.__code__
    elif isinstance(value, MethodType):
        code, parts = None, [value.__func__, value.__self__]
    elif isinstance(value, functools.partial):
        code, parts = tuple(value.keywords), [value.func, *value.args, *value.keywords.values()]
    else:
        return _Held(value)
    return (code, *(_identity_of(each, depth - 1) for each in parts if depth))


def _call_function(original: Any, function: Any, /, *args: Any, **kwargs: Any) -> Any:
    if not vars(function).get("_steps_the_simulator"):
        try:
            return original(function, *args, **kwargs)
        except _NeedsPython:
            function._steps_the_simulator = True
    return function.python_function(*args, **kwargs)


@functools.cache
def run_callers_in_python() -> None:
    around(Function, "__call__")(_call_function)
