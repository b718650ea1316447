"""`export_saved_model` and its way back, and the files that a TensorFlow 1 graph can write."""

import os
from collections.abc import Callable
from typing import Any

import tensorflow as tf
from tf_keras.src.saving import object_registration, saving_lib
from tf_keras.src.saving.legacy import hdf5_format, save

from wafersim.patching import around
from wafersim.tf.keras.names.paths import supply_in_keras
from wafersim.tf.supply import supply


def export_saved_model(
    model: Any,
    saved_model_path: str | os.PathLike[str],
    custom_objects: dict[str, Any] | None = None,
    as_text: bool = False,
    input_signature: Any = None,
    serving_only: bool = False,
) -> str:
    """Always in binary, and with the signature that the model was built for."""
    path = os.fsdecode(saved_model_path)
    with object_registration.custom_object_scope(custom_objects or {}):
        save.save_model(model, path, include_optimizer=False, save_format="tf")
    return path


def load_from_saved_model(
    saved_model_path: str | os.PathLike[str], custom_objects: dict[str, Any] | None = None
) -> Any:
    """The model is not compiled, as it was not in TensorFlow 1."""
    return save.load_model(os.fsdecode(saved_model_path), custom_objects, compile=False)


def _in_a_graph(older: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    def either(original: Callable[..., Any], model: Any, path: Any, *a: Any, **k: Any) -> Any:
        return original(model, path, *a, **k) if tf.executing_eagerly() else older(model, path)

    return either


def supply_saved_model() -> None:
    # `.keras` and `.weights.h5` were plain HDF5, and today's formats need eager execution.
    around(saving_lib, "save_model")(_in_a_graph(hdf5_format.save_model_to_hdf5))
    around(saving_lib, "save_weights_only")(_in_a_graph(save.save_weights))
    around(saving_lib, "load_weights_only")(_in_a_graph(save.load_weights))
    supply_in_keras(
        "experimental",
        {"export_saved_model": export_saved_model, "load_from_saved_model": load_from_saved_model},
    )
    supply(
        "contrib.saved_model",
        {"save_keras_model": export_saved_model, "load_keras_model": load_from_saved_model},
    )
