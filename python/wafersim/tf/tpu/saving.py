"""The rule `no-bfloat16-hdf5`, at each way of saving."""

import ast
import os
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from wafersim.patching import around
from wafersim.places import Place, caller
from wafersim.script.rules import Rule
from wafersim.script.run import current
from wafersim.tf.keras.origins import origin_of
from wafersim.tf.keras.source import nodes_in
from wafersim.tf.keras.targets import TPU_MARK, Call, is_keras_2, placement

NO_BFLOAT16_HDF5 = Rule(
    "no-bfloat16-hdf5",
    "{variable} is bfloat16, and HDF5 has no such type",
    "keep the variables float32 with the policy mixed_bfloat16, or write a SavedModel with "
    "tf.keras.experimental.export_saved_model",
)


def check_ahead(call: Call) -> None:
    """What will be saved later, so that no training is lost to it."""
    model = call.model
    for callback in call.callbacks:
        if _is_hdf5(model, getattr(callback, "filepath", "")):
            _report(model, origin_of(callback))
    if current().options.check and (running := caller()):
        for line, path in _paths_saved_in(running.file):
            if _is_hdf5(model, path):
                _report(model, Place(running.file, line))


def _paths_saved_in(file: str) -> Iterator[tuple[int, str]]:
    for node in nodes_in(file):
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "").startswith("save"):
            texts = (each.value for each in ast.walk(node) if isinstance(each, ast.Constant))
            yield from ((node.lineno, text) for text in texts if isinstance(text, str))


def _is_hdf5(model: Any, path: Any) -> bool:
    """Keras 3 marks bfloat16 in its own formats, and reads it back."""
    name = str(os.fspath(path) if isinstance(path, os.PathLike) else path)
    if name.endswith((".keras", ".weights.h5")):
        return is_keras_2(model)
    return name in ("h5", "hdf5") or name.endswith((".h5", ".hdf5"))


def _report(model: Any, place: Place | None = None) -> None:
    weights = model.weights if model.built else []
    narrow = (each for each in weights if tf.as_dtype(each.dtype).base_dtype == tf.bfloat16)
    if (variable := next(narrow, None)) is not None:
        current().report(NO_BFLOAT16_HDF5, place, variable=getattr(variable, "path", variable.name))


def _check(model: Any) -> None:
    if placement.uses_tpu or placement.target_of(model) is placement.for_flags[TPU_MARK]:
        _report(model)
        current().enforce()


def _save_hdf5(original: Callable[..., Any], model: Any, *args: Any, **kwargs: Any) -> Any:
    _check(model)
    return original(model, *args, **kwargs)


def _save_weights(original: Callable[..., Any], model: Any, *args: Any, **kwargs: Any) -> Any:
    if any(_is_hdf5(model, each) for each in (*args, *kwargs.values())):
        _check(model)
    return original(model, *args, **kwargs)


def watch_keras_2(keras: Any) -> None:
    around(keras.src.saving.legacy.hdf5_format, "save_model_to_hdf5")(_save_hdf5)
    around(keras.src.saving.saving_lib, "save_model")(_save_hdf5)
    around(keras.Model, "save_weights")(_save_weights)


def watch_keras_3(keras: Any) -> None:
    around(keras.src.legacy.saving.legacy_h5_format, "save_model_to_hdf5")(_save_hdf5)
