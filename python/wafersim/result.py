"""What a command gives back."""

import json
import os
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wafersim.native import core

Floats = NDArray[np.float32]


def _identity(file: Path) -> tuple[int, int] | None:
    """It stays with a file that is moved."""
    about = file.stat() if os.path.isfile(file) else None
    return (about.st_ino, about.st_mtime_ns) if about else None


class Result(dict[str, Any]):
    """The JSON of docs/results.md. Printed, it is the command's summary."""

    def __init__(self, found: core.Result) -> None:
        super().__init__(json.loads(found.json()))
        self._summary = found.summary()
        # These are read at once, since the next run into the folder replaces them.
        file = self.get("files", {}).get("results")
        self._losses = core.read_arrays(file, "/loss") if file else {}
        self._predictions = core.read_arrays(file, "/predictions") if file else {}
        checkpoint = self.get("files", {}).get("checkpoint")
        self._checkpoint = Path(checkpoint).absolute() if checkpoint else None
        self._checkpoint_identity = self._checkpoint and _identity(self._checkpoint)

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
        if (named := self._checkpoint) is None:
            return None
        # A later run may have set it aside, and written its own under the same name.
        places = [named, *named.parent.glob(f"earlier-*/{named.name}")]
        file = next((each for each in places if _identity(each) == self._checkpoint_identity), None)
        if file is None:
            raise FileNotFoundError(f"{named}: this run's checkpoint has been removed or replaced")
        arrays = core.read_arrays(file, "/weights/")
        return {path.removeprefix("/weights/"): values for path, values in arrays.items()}
