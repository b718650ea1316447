"""`tf.keras.experimental.export_saved_model`, and its way back."""

import os
from typing import Any

from tf_keras.src.saving import object_registration
from tf_keras.src.saving.legacy import save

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


def supply_saved_model() -> None:
    supply_in_keras(
        "experimental",
        {"export_saved_model": export_saved_model, "load_from_saved_model": load_from_saved_model},
    )
    supply(
        "contrib.saved_model",
        {"save_keras_model": export_saved_model, "load_keras_model": load_from_saved_model},
    )
