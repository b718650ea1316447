"""What a script does to its gradients before the optimizer gets them.

There are many ways to write a scale or a clip, so the ops between are run on trial gradients.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from wafersim.tf.estimator.walk import Tensor

Gradients = list[NDArray[np.float64]]

_TOLERANCE = 2e-3  # They may pass through float16.
_TINY, _HUGE = 2.0**-24, 2.0**40  # No clip acts on the one, and any on the other.
_TINY_HALF, _HUGE_HALF = 2.0**-6, 1.0


@dataclass(frozen=True)
class Treatment:
    scale: float
    clipping: dict[str, float]  # An optimizer's key, if any, and its bound.


def _norm(gradients: Sequence[NDArray[np.float64]]) -> float:
    return math.sqrt(sum(float(np.square(each).sum()) for each in gradients))


def _shrunk(gradients: Gradients, bound: float) -> Gradients:
    factor = bound / max(_norm(gradients), bound)
    return [each * factor for each in gradients]


# How to read the bound off clipped gradients, and how to clip.
_CLIPS: dict[str, tuple[Callable[[Gradients], float], Callable[[Gradients, float], Gradients]]] = {
    "global_clipnorm": (_norm, _shrunk),
    "clipnorm": (
        lambda clipped: _norm(clipped[:1]),
        lambda given, bound: [_shrunk([each], bound)[0] for each in given],
    ),
    "clipvalue": (
        lambda clipped: float(np.abs(clipped[0]).max()),
        lambda given, bound: [each.clip(-bound, bound) for each in given],
    ),
}


def _agree(found: Gradients, expected: Gradients) -> bool:
    pairs = zip(found, expected, strict=True)
    return all(a.shape == b.shape and _norm([a - b]) <= _TOLERANCE * _norm([b]) for a, b in pairs)


def _rounded(number: float) -> float:
    """To what the script wrote, as far as float32 has kept that."""
    return float(f"{number:.6g}")


def treatment_between(
    session: Any, raw: Sequence[Tensor], applied: Sequence[Tensor], shapes: Sequence[Sequence[int]]
) -> Treatment | None:
    """None unless it is one factor for all, and then at most one kind of clip."""
    if all(a is b for a, b in zip(raw, applied, strict=True)):
        return Treatment(1, {})
    random = np.random.default_rng(0)
    trials = {  # Two variables may share one gradient.
        tensor.ref(): random.uniform(0.5, 1, shape) * random.choice([-1, 1], shape)
        for tensor, shape in zip(raw, shapes, strict=True)
    }

    def run(size: float) -> tuple[Gradients, Gradients]:
        feeds = {key.deref(): values * size for key, values in trials.items()}
        found = [np.asarray(each, np.float64) for each in session.run(list(applied), feeds)]
        return [trials[tensor.ref()] * size for tensor in raw], found

    is_half = any(tensor.dtype == tf.float16 for tensor in raw)
    given, found = run(_TINY_HALF if is_half else _TINY)
    scale = _norm(found) / _norm(given)
    if not scale > 0 or not _agree(found, [each * scale for each in given]):
        return None
    large = [run(size) for size in ((_HUGE_HALF,) if is_half else (_HUGE, 1 / scale))]
    scaled = [([each * scale for each in given], found) for given, found in large]
    if all(_agree(found, given) for given, found in scaled):
        return Treatment(scale, {})
    for key, (bound_of, clip) in _CLIPS.items():
        bound = _rounded(bound_of(scaled[0][1]))
        if bound > 0 and all(_agree(found, clip(given, bound)) for given, found in scaled):
            return Treatment(scale, {key: bound})
    return None
