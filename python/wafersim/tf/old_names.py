"""TensorFlow 1's names under plain `tf.`, beside TensorFlow 2's.

Where both have a name it keeps today's meaning, unless the call can only be meant the old way.
"""

import functools
import inspect
import linecache
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter
from types import FunctionType, ModuleType
from typing import Any

import tensorflow as tf

from wafersim.places import caller
from wafersim.tf.supply import supply

v1 = tf.compat.v1
Function = Callable[..., Any]
IsOld = Callable[[Sequence[Any], Mapping[str, Any]], bool]

_SHARED_MODULES = (
    *("data", "debugging", "dtypes", "feature_column", "graph_util", "image", "io", "linalg"),
    *("math", "nn", "profiler", "random", "saved_model", "sparse", "strings", "summary", "tpu"),
    *("train", "train.experimental"),
)
# Today these are Keras's own modules, which must stay as they are.
_KERAS_ALIASES = ("initializers", "losses", "metrics")


def _builds_a_graph(arguments: Sequence[Any], keywords: Mapping[str, Any]) -> bool:
    """As a `model_fn` does, and neither eager code nor Keras's `fit`."""
    return not tf.executing_eagerly() and not tf.inside_function()


def _summarizes_a_graph(arguments: Sequence[Any], keywords: Mapping[str, Any]) -> bool:
    return _builds_a_graph(arguments, keywords) and not {"data", "step"} & keywords.keys()


def _has_old_roles(arguments: Sequence[Any], keywords: Mapping[str, Any]) -> bool:
    return _builds_a_graph(arguments, keywords) and "y_pred" not in keywords


def _passes_what_to_keep(arguments: Sequence[Any], keywords: Mapping[str, Any]) -> bool:
    """Dropout's second argument was the share to keep, and only its name can tell."""
    place = caller() if len(arguments) > 1 else None
    line = linecache.getline(place.file, place.line) if place else ""
    return re.search(r"""dropout\(.*,\s*[\w.\["']*keep""", line, re.IGNORECASE) is not None


def _has_predictions_first(arguments: Sequence[Any], keywords: Mapping[str, Any]) -> bool:
    return bool(arguments) and tf.convert_to_tensor(arguments[0]).dtype.is_floating


# For calls that fit both signatures.
_IS_OLD: dict[str, IsOld] = {
    "losses.mean_squared_error": _has_old_roles,
    "metrics.mean_absolute_error": _has_old_roles,
    "metrics.mean_squared_error": _has_old_roles,
    "math.in_top_k": _has_predictions_first,
    "nn.in_top_k": _has_predictions_first,
    "nn.dropout": _passes_what_to_keep,
    **{
        f"summary.{kind}": _summarizes_a_graph
        for kind in ("audio", "histogram", "image", "scalar", "text")
    },
}


def _either(new: Function, old: Function, is_old: IsOld | None) -> Function:
    old_keywords = inspect.signature(old).parameters.keys() - inspect.signature(new).parameters
    if not old_keywords and is_old is None:
        return new

    @functools.wraps(new)
    def either(*arguments: Any, **keywords: Any) -> Any:
        meant_old = old_keywords & keywords.keys() or (is_old and is_old(arguments, keywords))
        return (old if meant_old else new)(*arguments, **keywords)

    return either


def _public_names(module: ModuleType) -> list[str]:
    return [name for name in dir(module) if not name.startswith("_")]


def _merge(new: ModuleType, old: ModuleType, prefix: str = "") -> None:
    for name in _public_names(old):
        former, present = getattr(old, name), getattr(new, name, None)
        if present is None:
            setattr(new, name, former)
            if issubclass(type(former), ModuleType):
                sys.modules.setdefault(f"tensorflow.{prefix}{name}", former)
        elif type(present) is type(former) is FunctionType and present is not former:
            setattr(new, name, _either(present, former, _IS_OLD.get(prefix + name)))


def _copy_of_keras_module(name: str) -> ModuleType:
    original, copy = getattr(tf.keras, name), ModuleType(f"tensorflow.{name}")
    vars(copy).update({key: getattr(original, key) for key in _public_names(original)})
    sys.modules[copy.__name__] = copy
    return copy


class _Reductions(type):
    """`SUM` and its like have another value in each version."""

    def __getattr__(cls, name: str) -> Any:
        old, new = v1.losses.Reduction, tf.keras.losses.Reduction
        is_old = hasattr(old, name) and (_builds_a_graph((), {}) or not hasattr(new, name))
        return getattr(old if is_old else new, name)


def _add_to_datasets() -> None:
    dataset = tf.data.Dataset
    dataset.make_one_shot_iterator = v1.data.make_one_shot_iterator
    dataset.make_initializable_iterator = v1.data.make_initializable_iterator
    dataset.output_shapes = property(v1.data.get_output_shapes)
    dataset.output_types = property(v1.data.get_output_types)


def _contributed_layers() -> dict[str, Function]:
    def xavier_initializer(uniform: bool = True, seed: int | None = None) -> Any:
        return (v1.glorot_uniform_initializer if uniform else v1.glorot_normal_initializer)(seed)

    return {
        "xavier_initializer": xavier_initializer,
        "l2_regularizer": lambda scale: lambda weights: scale * tf.nn.l2_loss(weights),
        "flatten": lambda inputs: v1.layers.flatten(inputs),
    }


def supply_old_names() -> None:
    for name in _KERAS_ALIASES:
        setattr(tf, name, _copy_of_keras_module(name))
    for name in (*_SHARED_MODULES, *_KERAS_ALIASES):
        _merge(attrgetter(name)(tf), attrgetter(name)(v1), f"{name}.")
    _merge(tf, v1)
    tf.losses.Reduction = _Reductions("Reduction", (), {})
    _add_to_datasets()
    supply("contrib.layers", _contributed_layers())
