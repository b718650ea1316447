"""`cbtorch.save` and `load`: a state dict as HDF5, without pickle.

The dataset `/structure` is JSON, in which each tensor or array stands as the number of its own
dataset under `/arrays`. That has its path in the state dict as the attribute `key`.
"""

import io
import json
import os
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from wafersim.errors import Error, bad_input
from wafersim.native import core
from wafersim.places import caller
from wafersim.pytorch.step_values import plain
from wafersim.pytorch.tracing.lowering import array_of

_FORMAT = "wafersim state dict"
_FORMAT_VERSION = 1
_MOST_LEVELS = 32
File = str | os.PathLike[str]


def save(state: Any, file: File) -> None:
    """Whole or not at all."""
    import h5py

    arrays: list[tuple[str, Any]] = []
    structure = _encoded(state, [], arrays)
    image = io.BytesIO()
    with h5py.File(image, "w") as stored:
        stored.attrs.update(format=_FORMAT, format_version=_FORMAT_VERSION)
        stored["structure"] = json.dumps(structure)
        for number, (key, array) in enumerate(arrays):
            stored.create_dataset(f"arrays/{number}", data=array).attrs["key"] = key
    core.write_or_rescue(file, image.getvalue())


def load(file: File, map_location: Any = None) -> Any:
    """It also takes a file of `torch.save`, of which PyTorch loads nothing but weights."""
    import h5py

    Path(file).stat()  # A script may expect FileNotFoundError.
    try:
        if zipfile.is_zipfile(file):
            return torch.load(file, weights_only=True)
        with h5py.File(file, "r") as stored:
            if stored.attrs.get("format") != _FORMAT:
                raise ValueError(f"it is no {_FORMAT}")
            core.require_known_version(file, int(stored.attrs["format_version"]), _FORMAT_VERSION)
            return _decoded(json.loads(_dataset(stored, "structure")), stored, 0)
    except Error:
        raise
    except Exception as error:  # Of h5py, JSON or PyTorch: each has its own for a damaged file.
        cause = f"{os.fspath(file)}: cannot be loaded: {error}"
        raise bad_input(cause, "give a file that `cbtorch.save` wrote") from None


def _encoded(value: Any, path: list[str], arrays: list[tuple[str, Any]]) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, bool | int | float | str | None):
        return value
    key = ".".join(path)
    if isinstance(value, torch.Tensor):
        arrays.append((key, array_of(plain(value))))
        return {"tensor": len(arrays) - 1, "dtype": str(value.dtype).removeprefix("torch.")}
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        arrays.append((key, value))
        return {"array": len(arrays) - 1}
    if len(path) < _MOST_LEVELS and isinstance(value, Mapping):
        pairs = [
            [_encoded(x, [*path, str(pair[0])], arrays) for x in pair] for pair in value.items()
        ]
        return {"dict": pairs}
    if len(path) < _MOST_LEVELS and isinstance(value, list | tuple):
        items = [_encoded(item, [*path, str(n)], arrays) for n, item in enumerate(value)]
        return {"list" if isinstance(value, list) else "tuple": items}
    raise bad_input(
        f"{caller()}: `cbtorch.save` cannot store the {type(value).__name__} at '{key}'",
        f"save state dicts: tensors, numbers and text, nested up to {_MOST_LEVELS} levels deep",
    )


def _decoded(value: Any, stored: Any, level: int) -> Any:
    if not isinstance(value, dict):
        return value
    if level > _MOST_LEVELS:
        raise ValueError(f"it has more than {_MOST_LEVELS} levels")
    if "array" in value:
        return np.asarray(_dataset(stored, f"arrays/{value['array']}"))
    if "tensor" in value:
        array = np.asarray(_dataset(stored, f"arrays/{value['tensor']}"))
        return torch.from_numpy(array).to(dtype=getattr(torch, value["dtype"]))
    if "dict" in value:
        return {
            _decoded(k, stored, level + 1): _decoded(v, stored, level + 1) for k, v in value["dict"]
        }
    kind = list if "list" in value else tuple
    return kind(_decoded(item, stored, level + 1) for item in value[kind.__name__])


def _dataset(stored: Any, name: str) -> Any:
    dataset = stored[name]
    is_own = dataset.file == stored and not dataset.external and not dataset.is_virtual
    if not is_own or dataset.nbytes > os.path.getsize(stored.filename):
        raise ValueError(f"the elements of /{name} are not in the file")
    return dataset[()]
