"""Stands around Keras's own `fit`, `evaluate` and `predict`, whose loops stay as they are."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import tensorflow as tf

from wafersim.errors import Rejected, bad_input
from wafersim.patching import around
from wafersim.places import caller
from wafersim.script.run import current
from wafersim.tf.keras.steps.mirror import release
from wafersim.tf.keras.steps.recorder import is_recording
from wafersim.tf.keras.targets import Call, placement

_METHODS = ("fit", "evaluate", "predict", "train_on_batch", "test_on_batch", "predict_on_batch")
_signature_of = cache(inspect.signature)

_calls: list[Call] = []  # Those that are under way, outermost first.


def model_in_fit() -> Any:
    return next((call.model for call in _calls if call.name == "fit"), None)


def loop() -> Call | None:
    """The innermost `fit`, `evaluate` or `predict`."""
    return next((call for call in reversed(_calls) if not call.is_one_batch), None)


def is_watched() -> bool:
    """Whether the script's own code may run before the next step does."""
    return (call := loop()) is None or call.has_batch_callbacks


@contextmanager
def _under_way(call: Call) -> Iterator[None]:
    # In a TensorFlow 1 graph, Keras's loops over a generator call the forms for a single batch.
    is_loops = call.is_one_batch and not is_watched()
    if not is_loops:
        release()
    _calls.append(call)
    try:
        yield
    except Exception as error:
        if not isinstance(error, Rejected):
            current().enforce()  # A broken rule is the likelier cause, and the better message.
        raise
    finally:
        _calls.pop()
        if not is_loops:
            release()


def _call(original: Callable[..., Any], model: Any, *args: Any, **kwargs: Any) -> Any:
    bound = _signature_of(original).bind(model, *args, **kwargs)
    call = Call(model, original.__name__, bound.arguments)
    placement.put(model)
    if (target := placement.target_of(model)) is not None:
        if inspect.isfunction(bound.arguments.get("x")):
            bound.arguments["x"] = bound.arguments["x"]()  # As `keras_to_tpu_model` allowed.
        if not _calls:
            target.check_call(call)
    elif call.trains:
        placement.trained_on_host = caller()
    with _under_way(call):
        return original(*bound.args, **bound.kwargs)


def _before_callbacks(original: Callable[..., Any], callbacks: Any, *a: Any, **k: Any) -> Any:
    release()
    return original(callbacks, *a, **k)


def _end_epoch(original: Callable[..., Any], callbacks: Any, *args: Any, **kwargs: Any) -> None:
    _before_callbacks(original, callbacks, *args, **kwargs)
    model = model_in_fit()
    if model is not None and current().steps_left == 0 and placement.target_of(model):
        model.stop_training = True


def _place(original: Callable[..., Any], model: Any, *args: Any, **kwargs: Any) -> Any:
    placement.put(model)
    return original(model, *args, **kwargs)


def _refuse_own_update(
    original: Any, optimizer: Any, grads_and_vars: Any, *a: Any, **k: Any
) -> Any:
    """It would train a chip's model on the host."""
    pairs = list(grads_and_vars)
    is_own = (
        not _calls and not is_recording() and tf.compat.v1.executing_eagerly_outside_functions()
    )
    if is_own and pairs and placement.has_on_chip(pairs[0][1]):
        raise bad_input(
            f"{caller()}: apply_gradients would train the chip's model on the host",
            "train it with fit or train_on_batch, or on a TPU with strategy.run",
        )
    return original(optimizer, pairs, *a, **k)


def watch_calls(model: type) -> None:
    for name in vars(model).keys() & _METHODS:
        around(model, name)(_call)
    around(model, "__init__")(_place)
    around(model, "compile")(_place)


def watch_callbacks(callback_list: type) -> None:
    around(callback_list, "on_test_begin")(_before_callbacks)
    around(callback_list, "on_test_end")(_before_callbacks)
    around(callback_list, "on_epoch_end")(_end_epoch)


def watch_own_updates(*optimizers: type) -> None:
    for each in optimizers:
        around(each, "apply_gradients")(_refuse_own_update)
