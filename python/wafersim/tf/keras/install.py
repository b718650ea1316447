"""Prepares each Keras that a script uses, for the TPU and for the Ascend."""

import importlib
import importlib.util
import os
from types import ModuleType

from wafersim.script.imports import after_import
from wafersim.script.run import current
from wafersim.tf.ascend import watching
from wafersim.tf.keras.steps.recorder import watch_tapes
from wafersim.tf.keras.targets import placement
from wafersim.tf.tpu import saving
from wafersim.tf.tpu.bfloat16 import watch_layers
from wafersim.tf.tpu.names import supply_tpu_names


def _uses_keras_2() -> bool:
    """By TensorFlow's own rule."""
    is_wanted = os.environ.get("TF_USE_LEGACY_KERAS") in ("true", "True", "1")
    return is_wanted and importlib.util.find_spec("tf_keras") is not None


def _install_keras_2(keras: ModuleType) -> None:
    importlib.import_module("wafersim.tf.keras.keras2").install()
    saving.watch_keras_2(keras)
    watch_layers(keras.layers.Layer, keras.src.engine.base_layer_v1.Layer)
    watching.watch_keras_2(keras)


def _install_keras_3(keras: ModuleType) -> None:
    if keras.backend.backend() == "tensorflow":
        importlib.import_module("wafersim.tf.keras.keras3").install()
        saving.watch_keras_3(keras)
        watch_layers(keras.layers.Layer)
        watching.watch_keras_3(keras)


def install_keras() -> None:
    watch_tapes()
    supply_tpu_names()
    watching.watch_sessions()
    current().at_end.append(placement.check_if_unused)
    after_import("tf_keras", _install_keras_2)
    after_import("keras", _install_keras_3)
    if _uses_keras_2():
        importlib.import_module("wafersim.tf.keras.names.install").supply_names()
