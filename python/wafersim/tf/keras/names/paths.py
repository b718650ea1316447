"""Makes every path by which scripts import Keras 2 lead to the same modules."""

import importlib
import sys
from collections.abc import Mapping
from types import ModuleType

_SOURCE = "tf_keras.src"
_V1, _V2 = "tf_keras.api._v1.keras", "tf_keras.api._v2.keras"
_PRIVATE = "tensorflow.python.keras"  # Today a stale copy, which does not mix with tf.keras.
# Each path, and the package that it stands for.
_PATHS = {
    "tensorflow.keras": _V2,
    "tensorflow.compat.v2.keras": _V2,
    "tensorflow.compat.v1.keras": _V1,
    _PRIVATE: _SOURCE,
    f"{_PRIVATE}.optimizer_v2": f"{_SOURCE}.optimizers.legacy",
    f"{_PRIVATE}.layers.advanced_activations": f"{_SOURCE}.layers.activation",
    f"{_PRIVATE}.layers.embeddings": f"{_SOURCE}.layers.core.embedding",
    f"{_PRIVATE}.layers.merge": f"{_SOURCE}.layers.merging",
    f"{_PRIVATE}.layers.recurrent": f"{_SOURCE}.layers.rnn",
    f"{_PRIVATE}.mixed_precision.experimental.policy": f"{_V2}.mixed_precision.experimental",
}


def supply_in_keras(path: str, members: Mapping[str, object]) -> None:
    """Adds names to a module such as `backend`, which is made if it does not exist."""
    for package in (_V1, _V2, _SOURCE, "tf_keras"):
        module = importlib.import_module(package)
        for part in path.split("."):
            if not hasattr(module, part):
                made = ModuleType(f"{module.__name__}.{part}")
                made.__path__ = []
                sys.modules[made.__name__] = made
                setattr(module, part, made)
            module = getattr(module, part)
        vars(module).update(members)


def join_paths() -> None:
    """After `supply_in_keras`. An `import` would otherwise load a second copy of a module."""
    for rest, public in _modules_in(_V2).items():
        private = vars(sys.modules.get(_SOURCE + rest, public))
        private.update({key: each for key, each in vars(public).items() if key not in private})
    layers = sys.modules[f"{_SOURCE}.layers"]
    vars(layers.normalization)["BatchNormalization"] = layers.BatchNormalization
    for path, package in _PATHS.items():
        for rest, module in _modules_in(package).items():
            sys.modules[path + rest] = module
        parent, _, name = path.rpartition(".")
        setattr(importlib.import_module(parent), name, sys.modules[package])


def _modules_in(package: str) -> dict[str, ModuleType]:
    """Those that have been loaded, by what follows the package's name."""
    return {
        name.removeprefix(package): module
        for name, module in list(sys.modules.items())
        if f"{name}.".startswith(f"{package}.")
    }
