"""Tensors within tuples, lists, dicts and records, such as a batch or a `ModelOutput`."""

import copy
from collections.abc import Callable, MutableMapping
from typing import Any

import torch

_PLAIN = (int, float, str, type(None), torch.dtype, torch.device)


def map_nest(change: Callable[[Any], Any], nest: Any, leaf: Any = torch.Tensor) -> Any:
    """A copy in which each instance of `leaf` is changed. Other objects stay as they are."""
    if isinstance(nest, leaf):
        return change(nest)
    if isinstance(nest, _PLAIN):
        return nest
    if isinstance(nest, tuple | list):
        items = [map_nest(change, item, leaf) for item in nest]
        return type(nest)(*items) if hasattr(nest, "_fields") else type(nest)(items)
    if isinstance(nest, MutableMapping):
        mapping = copy.copy(nest)
        for key, item in nest.items():
            mapping[key] = map_nest(change, item, leaf)
        return mapping
    if not callable(nest) and any(isinstance(each, leaf) for each in _fields(nest).values()):
        record = copy.copy(nest)
        vars(record).update(map_nest(change, vars(nest), leaf))
        return record
    return nest


def leaves(nest: Any, leaf: Any = torch.Tensor) -> list[Any]:
    found: list[Any] = []

    def note(each: Any) -> Any:
        found.append(each)
        return each

    map_nest(note, nest, leaf)
    return found


def outline(nest: Any) -> Any:
    """Is equal for two nests that differ only in their tensors' elements."""
    if isinstance(nest, torch.Tensor):
        return nest.shape, nest.dtype
    if isinstance(nest, _PLAIN):
        return nest
    if isinstance(nest, tuple | list):
        return [outline(item) for item in nest]
    if isinstance(nest, MutableMapping):
        return [(key, outline(item)) for key, item in nest.items()]
    return outline(vars(nest)) if leaves(nest) else id(nest)


def _fields(record: Any) -> dict[str, Any]:
    return getattr(record, "__dict__", {})
