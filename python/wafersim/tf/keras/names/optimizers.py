"""`lr=` and `decay=`, which today's optimizers ignore and refuse."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf
from tf_keras.api._v2.keras import optimizers

from wafersim.patching import around

_CLASSES = ("Adadelta", "Adagrad", "Adam", "Adamax", "Ftrl", "Nadam", "RMSprop", "SGD")
_NEW_ARGUMENTS = {"weight_decay", "use_ema", "ema_momentum", "jit_compile"}


def _rename_rate(original: Callable[..., None], *args: Any, **kwargs: Any) -> None:
    if "lr" in kwargs:
        kwargs["learning_rate"] = kwargs.pop("lr")
    if kwargs.get("epsilon", 0) is None:
        del kwargs["epsilon"]
    original(*args, **kwargs)


def _choose_class(cls: Any, *args: Any, **kwargs: Any) -> Any:
    """Only the optimizers of Keras 2.10 know `decay`, and work in a TensorFlow 1 graph."""
    in_graph = not tf.compat.v1.executing_eagerly_outside_functions()
    is_old = "decay" in kwargs or (in_graph and not _NEW_ARGUMENTS & kwargs.keys())
    if is_old and vars(optimizers).get(name := cls.__name__) is cls:
        return getattr(optimizers.legacy, name)(*args, **kwargs)
    return object.__new__(cls)


def supply_optimizers() -> None:
    for name in _CLASSES:
        getattr(optimizers, name).__new__ = staticmethod(_choose_class)
    for name in (*_CLASSES, "AdamW"):
        around(getattr(optimizers, name), "__init__")(_rename_rate)
