"""Prepares `tf.keras` for a script."""

import importlib.util
import os


def uses_keras_2() -> bool:
    """By TensorFlow's own rule."""
    is_wanted = os.environ.get("TF_USE_LEGACY_KERAS") in ("true", "True", "1")
    return is_wanted and importlib.util.find_spec("tf_keras") is not None


def install_keras() -> None:
    if uses_keras_2():
        from wafersim.tf.keras.names.install import supply_names

        supply_names()
