"""Keras numbers its layers through a whole process, so a model that is made twice has two names."""

from collections import defaultdict
from collections.abc import Sequence

import tensorflow as tf

from wafersim.tf.estimator.walk import Variable

_Part = tuple[str, int]


def names_for(weights: Sequence[Variable], model_dir: str | None) -> list[str]:
    """Their own, or those of the newest checkpoint if these differ only in the layers' numbers."""
    own = [str(weight.name).partition(":")[0] for weight in weights]
    checkpoint = model_dir and tf.train.latest_checkpoint(model_dir)
    stored = [name for name, _ in tf.train.list_variables(checkpoint)] if checkpoint else []
    if set(own) <= set(stored):
        return own
    alike = dict(zip(_renumbered(stored), stored, strict=True))
    wanted = _renumbered(own)
    return [alike[each] for each in wanted] if alike.keys() >= set(wanted) else own


def _renumbered(names: Sequence[str]) -> list[tuple[_Part, ...]]:
    """The layers of each kind count from 0."""
    paths = [[_split(part) for part in name.split("/")] for name in names]
    numbers = defaultdict(list)
    for kind, number in sorted({part for path in paths for part in path}):
        numbers[kind].append(number)
    return [tuple((kind, numbers[kind].index(number)) for kind, number in path) for path in paths]


def _split(part: str) -> _Part:
    kind, _, number = part.rpartition("_")
    return (kind, int(number)) if number.isdecimal() else (part, 0)
