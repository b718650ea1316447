"""The line of the script that made an object, for findings that come later."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

from wafersim.patching import around
from wafersim.places import Place, caller

_places: WeakKeyDictionary[Any, Place | None] = WeakKeyDictionary()


def origin_of(made: Any) -> Place | None:
    return _places.get(made)


def copy_origin(made: Any, twin: Any) -> None:
    _places[twin] = origin_of(made)


def note_origins(*classes: type) -> None:
    for each in classes:
        around(each, "__init__")(_note_origin)


def _note_origin(original: Callable[..., None], made: Any, *args: Any, **kwargs: Any) -> None:
    original(made, *args, **kwargs)
    with suppress(TypeError):  # A subclass of the user's may have no hash.
        _places[made] = caller()
