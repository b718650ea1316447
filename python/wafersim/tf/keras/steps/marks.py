"""What a recorded step is given in place of its gradients, which never leave the chip."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import tensorflow as tf

Clipping = dict[str, float]  # As the optimizer's keys.


@dataclass
class _Mark:
    tensor: tf.Tensor
    variable: Any
    clipping: Clipping = field(default_factory=dict)
    peers: int = 0  # So many gradients share its global norm.


class Marks:
    """Its clipping takes TensorFlow's arguments, and gives None for what the chip lacks."""

    def __init__(self) -> None:
        self._marks: dict[int, _Mark] = {}

    def of(self, variable: Any) -> tf.Tensor:
        return self._new(variable, variable)

    def has_any(self, values: Any) -> bool:
        return any(id(each) in self._marks for each in tf.nest.flatten(values))

    def clip_by_value(self, t: Any, clip_value_min: Any, clip_value_max: Any, **_: Any) -> Any:
        low, high = _number(clip_value_min), _number(clip_value_max)
        return self._clipped(t, "clipvalue", high if high and low == -high else None)

    def clip_by_norm(self, t: Any, clip_norm: Any, axes: Any = None, **_: Any) -> Any:
        return self._clipped(t, "clipnorm", _number(clip_norm) if axes is None else None)

    def clip_by_global_norm(
        self, t_list: Any, clip_norm: Any, use_norm: Any = None, **_: Any
    ) -> Any:
        limit = _number(clip_norm) if use_norm is None else None
        clipped = [self._clipped(each, "global_clipnorm", limit, len(t_list)) for each in t_list]
        if not clipped or any(each is None for each in clipped):
            return None
        return clipped, self._new(tf.TensorSpec([]), None)

    def clipping_of(self, pairs: list[tuple[Any, Any]], results: Any) -> Clipping | None:
        """None if anything else has been done with a gradient."""
        marks = [self._marks.get(id(given)) for given, _ in pairs]
        if self.has_any(results) or any(each.tensor.consumers() for each in self._marks.values()):
            return None
        clipping = marks[0].clipping if marks and marks[0] else {}
        for mark, (_, variable) in zip(marks, pairs, strict=True):
            if mark is None or mark.variable is not variable:
                return None
            if mark.clipping != clipping or mark.peers not in (0, len(pairs)):
                return None
        return clipping

    def _clipped(self, given: Any, key: str, limit: float | None, peers: int = 0) -> Any:
        mark = self._marks.get(id(given))
        if mark is None or mark.clipping or limit is None:
            return None
        return self._new(given, mark.variable, {key: limit}, peers)

    def _new(self, like: Any, variable: Any, *how_clipped: Any) -> tf.Tensor:
        tensor = tf.raw_ops.Empty(shape=list(like.shape), dtype=like.dtype)
        self._marks[id(tensor)] = _Mark(tensor, variable, *how_clipped)
        return tensor


def _number(given: Any) -> float | None:
    value = tf.get_static_value(given) if tf.is_tensor(given) else given
    return None if value is None or np.ndim(value) else float(value)
