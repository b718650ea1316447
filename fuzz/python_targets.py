"""Fuzz targets for the readers that are written in Python, with the flags of wafersim_fuzz.

Usage: python_targets.py [--reader=NAME CORPUS_FOLDER LIBFUZZER_FLAGS...]
Without a reader, it lists them.
"""

import inspect
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import ModuleType

import atheris
import h5py
import numpy as np

from wafersim.errors import InputError
from wafersim.pytorch import checkpoint
from wafersim.tf import slurm_lists

SCRATCH = tempfile.TemporaryDirectory()
ARRAYS = (np.ones((2, 3), np.float32), np.arange(4), np.bool_(True), "text")


def read_slurm_lists(data: bytes) -> None:
    text = data.decode(errors="surrogateescape")
    with suppress(ValueError):
        slurm_lists.expand_counts(text)
    with suppress(ValueError):
        slurm_lists.expand_hosts(text)


def read_state_dict(data: bytes) -> None:
    """The bytes are the structure, in a file that is otherwise sound."""
    file = Path(SCRATCH.name, "state.mdl")
    with h5py.File(file, "w") as stored:
        stored.attrs.update(format="wafersim state dict", format_version=1)
        stored["structure"] = np.bytes_(data)
        for number, array in enumerate(ARRAYS):
            stored[f"arrays/{number}"] = array
    with suppress(InputError):
        checkpoint.load(file)


def instrument(module: ModuleType) -> None:
    """Atheris's hook on imports misses the modules of an editable install."""
    for _, function in inspect.getmembers(module, inspect.isfunction):
        if function.__module__ == module.__name__:
            atheris.instrument_func(function)


TARGETS: dict[str, Callable[[bytes], None]] = {
    "slurm-lists": read_slurm_lists,
    "state-dict": read_state_dict,
}

if __name__ == "__main__":
    for name, target in TARGETS.items():
        if f"--reader={name}" in sys.argv:
            instrument(checkpoint)
            instrument(slurm_lists)
            atheris.Setup(sys.argv, target)
            atheris.Fuzz()
    print(*TARGETS, sep="\n")
    sys.exit(len(sys.argv) > 1)
