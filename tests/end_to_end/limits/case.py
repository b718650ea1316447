"""What the cases share."""

from collections.abc import Callable
from dataclasses import dataclass


class Size(int):
    """A limit, or one more."""

    def __new__(cls, limit, is_past):
        size = super().__new__(cls, limit + is_past)
        size.limit, size.is_past = limit, is_past
        return size

    def over(self, unit):
        """The most of these units that are within the limit, or one more."""
        return self.limit // unit + self.is_past


@dataclass
class Case:
    make: Callable
    says: str  # A pattern for the limit in the refusal, if that gives it in other terms.
    place: str  # What the refusal must name, if that is no file and no flag.
    is_dear: bool  # Even the refusal takes long, or making its input does.


CASES = {}


def limit(name, says="", place="", is_dear=False):
    def register(make):
        CASES[name] = Case(make, says, place, is_dear)
        return make

    return register


DENSE = {"type": "dense", "units": 4}
TIMED = {"timing_only": True, "fidelity": "stream", "execution": "weight_streaming"}


def workload(w, **sections):
    return ["run", w.write("job.yaml", sections).name]


def timed(w, layers=(DENSE,), shape=(4,), run=None, model=None, **sections):
    model = {"input": {"shape": shape}, "layers": layers, **(model or {})}
    sections = {"data": {"batch_size": 1}, **sections}
    return workload(w, model=model, run=TIMED | (run or {}), **sections)


def foreign(w, name, content):
    w.write(name, content)
    return ["run", name, "--timing-only", "--batch=1", "--fidelity=stream", *STREAMED]


STREAMED = ["--set=run.execution=weight_streaming"]


def nested(levels):
    return "[" * levels + "]" * levels


def extend_with_zeros(file, size):
    """They take no room on the disk."""
    with file.open("ab") as stream:
        stream.truncate(size)
