"""`bfloat16_scope`, which acts on `tf.get_variable` alone."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakSet

from tensorflow.python.tpu import bfloat16

from wafersim.patching import around
from wafersim.places import Place, caller

_layers: dict[Place | None, WeakSet[Any]] = {}
_open: list[Place | None] = []


@contextmanager
def bfloat16_scope(name: str | None = None) -> Iterator[Any]:
    _open.append(caller())
    try:
        with bfloat16.bfloat16_scope(name) as scope:
            yield scope
    finally:
        _open.pop()


def layers_in_scope() -> dict[Place | None, list[Any]]:
    """The Keras layers that were made in each scope, by its line."""
    return {place: sorted(each, key=lambda layer: layer.name) for place, each in _layers.items()}


def watch_layers(*classes: type) -> None:
    for each in classes:
        around(each, "__init__")(_note_layer)


def _note_layer(original: Callable[..., None], layer: Any, *args: Any, **kwargs: Any) -> None:
    original(layer, *args, **kwargs)
    if _open:
        _layers.setdefault(_open[-1], WeakSet()).add(layer)
