"""From Python's arguments to a workload."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from wafersim.errors import bad_input
from wafersim.native import core
from wafersim.result import Floats

Workload = str | os.PathLike[str] | Mapping[str, Any]
# One array, or a list with one for each input or label.
Arrays = ArrayLike | Sequence[ArrayLike]


class Flags(TypedDict, total=False):
    """The command's flags, and arrays in place of its files."""

    arch: str | os.PathLike[str]
    mode: str
    fidelity: str
    steps: int
    seed: int
    timing_only: bool
    out: str | os.PathLike[str]
    batch: int
    precision: str
    set: Mapping[str, Any] | Iterable[str]
    threads: int
    resume: bool
    inputs: Arrays
    labels: Arrays
    weights: Mapping[str, ArrayLike]


_KEY_OF_FLAG = {
    "arch": "run.arch",
    "mode": "run.mode",
    "fidelity": "run.fidelity",
    "steps": "run.steps",
    "seed": "run.seed",
    "timing_only": "run.timing_only",
    "out": "run.model_dir",
    "batch": "data.batch_size",
    "precision": "precision.policy",
}


def floats(values: Arrays) -> Floats:
    try:
        return np.asarray(values, dtype=np.float32, order="C")
    except (TypeError, ValueError) as error:
        raise bad_input(f"an array is not one of numbers: {error}", "give a NumPy array") from None


def list_of_floats(arrays: Arrays | None) -> list[Floats]:
    if arrays is None:
        return []
    if isinstance(arrays, list | tuple) and all(hasattr(each, "shape") for each in arrays):
        return [floats(each) for each in arrays]
    return [floats(arrays)]


def _plain(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} has no place in it")


def json_of(value: object, what: str) -> str:
    try:
        return json.dumps(value, default=_plain, allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        fix = "use finite numbers, text, lists and dicts"
        raise bad_input(f"{what}: {error}", fix) from None


def set_keys(job: core.Job, keys: Mapping[str, Any] | Iterable[str]) -> None:
    """Takes dotted keys with their values, or the command's `KEY=VALUE`."""
    if isinstance(keys, Mapping):
        for key, value in keys.items():
            job.set_json(key, json_of(value, key), "the setting")
        return
    for assignment in [keys] if isinstance(keys, str) else keys:
        key, equals, value = assignment.partition("=")
        if not key or not equals:
            cause = f"--set {assignment}: expected KEY=VALUE"
            raise bad_input(cause, "write it like --set run.seed=1")
        job.set_yaml(key, value, f"--set {assignment}")


def apply_flags(job: core.Job, flags: Mapping[str, Any]) -> None:
    """In the order given. A dotted key may stand for itself, and None leaves a flag out."""
    for name, value in flags.items():
        if name not in Flags.__annotations__ and "." not in name:
            nearest = [flag for flag, key in _KEY_OF_FLAG.items() if key.endswith(f".{name}")]
            nearest += get_close_matches(name, Flags.__annotations__, n=1)
            fix = f"did you mean {nearest[0]}?" if nearest else "pass other keys as set={...}"
            raise bad_input(f"unknown flag '{name}'", fix)
        if value is not None and name == "set":
            set_keys(job, value)
        elif value is not None and (name in _KEY_OF_FLAG or "." in name):
            set_keys(job, {_KEY_OF_FLAG.get(name, name): value})
    if flags.get("inputs") is not None:
        job.set_rows(list_of_floats(flags["inputs"]), list_of_floats(flags.get("labels")))
    elif flags.get("labels") is not None:
        raise bad_input("there are labels, but no inputs", "pass inputs= too")
    if flags.get("weights") is not None:
        job.set_weights({path: floats(values) for path, values in flags["weights"].items()})


def job_of(workload: Workload, flags: Mapping[str, Any]) -> core.Job:
    if isinstance(workload, Mapping):
        job = core.Job.parse(json_of(workload, "the workload"))
    elif isinstance(workload, str | os.PathLike):
        job = core.Job.open(os.fspath(workload))
    else:
        cause = f"a {type(workload).__name__} is no workload"
        raise bad_input(cause, "give a path, a name or a dict; save a model to a file first")
    apply_flags(job, flags)
    return job


def threads_of(flags: Mapping[str, Any]) -> int:
    threads = flags.get("threads")
    if threads is None:
        return len(os.sched_getaffinity(0))
    if not isinstance(threads, int) or not 1 <= threads <= core.MOST_THREADS:
        raise bad_input(f"threads is {threads!r}", f"give a number from 1 to {core.MOST_THREADS}")
    return threads
