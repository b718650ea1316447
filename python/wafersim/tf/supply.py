"""Puts a module that TensorFlow no longer has where scripts look for it."""

import importlib
import sys
from collections.abc import Mapping
from importlib.util import find_spec
from types import ModuleType

import tensorflow as tf
from tensorflow.python.util.lazy_loader import LazyLoader

_ROOTS = {"tensorflow": tf, "tensorflow.compat.v1": tf.compat.v1}


def supply(path: str, members: Mapping[str, object]) -> None:
    """Adds names to a module such as `contrib.tpu`, which is made if it does not exist.

    They are then found under `tf.` and `tf.compat.v1.`, by attribute, `import` and `from` alike.
    """
    for name, module in _ROOTS.items():
        for part in filter(None, path.split(".")):
            name = f"{name}.{part}"
            module = _child(module, name)
        for key, member in members.items():
            setattr(module, key, member)


def _child(parent: ModuleType, name: str) -> ModuleType:
    key = name.rpartition(".")[2]
    child: ModuleType | None = getattr(parent, key, None)
    if isinstance(child, LazyLoader):
        # Keras 3 has no part under `compat.v1`.
        return importlib.import_module(name) if find_spec(name) else ModuleType(name)
    if child is None:
        child = ModuleType(name)
        child.__path__ = []
        setattr(parent, key, child)
    # An `import` would otherwise load a second copy of one of Keras's modules.
    sys.modules[name] = child
    return child
