"""What a command gives back."""

import json
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wafersim.native import core

Floats = NDArray[np.float32]


class Result(dict[str, Any]):
    """The JSON of docs/results.md. Printed, it is the command's summary."""

    def __init__(self, found: core.Result) -> None:
        super().__init__(json.loads(found.json()))
        self._summary = found.summary()
        # These are read at once, since the next run into the folder replaces them.
        file = self.get("files", {}).get("results")
        self._losses = core.read_arrays(file, "/loss") if file else {}
        self._predictions = core.read_arrays(file, "/predictions") if file else {}

    def __str__(self) -> str:
        return self._summary

    @property
    def losses(self) -> Floats | None:
        """Of each step of training or evaluation."""
        return self._losses.get("/loss")

    @property
    def predictions(self) -> Floats | list[Floats] | None:
        """In predict mode: an array, or a list if the model has several outputs."""
        paths = sorted(self._predictions, key=lambda path: (len(path), path))
        arrays = [self._predictions[path] for path in paths]
        return arrays[0] if len(arrays) == 1 else arrays or None

    @cached_property
    def weights(self) -> dict[str, Floats] | None:
        """After training: those of the last checkpoint, by `<layer>/<weight>`."""
        file = self.get("files", {}).get("checkpoint")
        if file is None:
            return None
        arrays = core.read_arrays(file, "/weights/")
        return {path.removeprefix("/weights/"): values for path, values in arrays.items()}
